"""The frameworks that Outlast can run."""

from adapters.eve.runtime import EVE
from adapters.flue.runtime import FLUE

RUNTIMES = {runtime.name: runtime for runtime in (EVE, FLUE)}
