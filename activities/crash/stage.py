"""What every part of one trial works with."""

from collections.abc import Callable
from dataclasses import dataclass

from activities.crash.journal import Journal
from activities.crash.nemesis import Nemesis
from adapters.postgres.store import Store
from domain.crash.facts import TrialBegan


@dataclass(frozen=True)
class Stage:
    store: Store
    journal: Journal
    nemesis: Nemesis
    plan: TrialBegan
    # Says that the trial only waits from here on, so that another may have its share of the CPU.
    on_idle: Callable[[], None]
