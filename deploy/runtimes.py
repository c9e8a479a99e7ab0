"""The frameworks that Outlast can run. Any but the baseline is installed and started only for someone who names it."""

from adapters.eve.runtime import EVE, EVE_NATIVE_APPROVAL
from adapters.flue.cloudflare.runtime import FLUE_CLOUDFLARE
from adapters.flue.runtime import FLUE
from adapters.flue.variants import FLUE_VARIANTS
from adapters.mastra.runtime import MASTRA
from adapters.provisioning.bundle import Bundle
from adapters.provisioning.tools import Tools
from adapters.smithers.server import SmithersApp

BASELINE = {runtime.name: runtime for runtime in (EVE, FLUE)}
_OTHERS = [EVE_NATIVE_APPROVAL, *FLUE_VARIANTS, FLUE_CLOUDFLARE, MASTRA]
RUNTIMES = BASELINE | {runtime.name: runtime for runtime in _OTHERS}


def bundle_of(part: str, tools: Tools) -> Bundle:
    return SmithersApp(tools.cache) if part == "smithers" else RUNTIMES[part].app(tools)
