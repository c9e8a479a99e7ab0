"""The faults that strike an orchestrator, and the subjects that they strike."""

from collections.abc import Sequence

from domain.crash.checkpoints import passed
from domain.crash.ledger import commits, lateness_s
from domain.crash.scenario import Scenario
from domain.faults import ANY_CALL, Blow, Checkpoint, Trap
from domain.history import Entry, TurnSettled
from domain.tools import PUBLISH, RECORD_DRAFT

SUBJECTS = ("temporal", "temporal+tuned", "smithers", "smithers+sweep")
_SERVER = "-server"

_MOMENTS = {
    "mid-turn": (Trap(at=Checkpoint(phase="before", call=RECORD_DRAFT.name), strike="hold"),),
    "after-effect": (Trap(at=Checkpoint(phase="after", call=PUBLISH.name), strike="hold"),),
}
# For Temporal these kill the worker. Each has a twin that kills the server.
_KILLS = {
    "kill-during-turn": Blow(fault="kill-orchestrator", moment="mid-turn"),
    "kill-after-effect": Blow(fault="kill-orchestrator", moment="after-effect"),
    "kill-at-gate": Blow(fault="kill-orchestrator", moment="at-gate"),
    "kill-after-approval": Blow(fault="kill-orchestrator", moment="after-approval"),
    "kill-both": Blow(fault="kill-orchestrator", moment="after-effect", with_agent=True),
}
_BLOWS = {
    **_KILLS,
    **{name + _SERVER: blow.model_copy(update={"server": True}) for name, blow in _KILLS.items()},
    "duplicate-start": Blow(fault="duplicate-start", moment="mid-turn"),
    "duplicate-approval": Blow(fault="repeat-approval", moment="after-approval"),
    "one-side-fails": Blow(fault="side-fails", moment="mid-turn"),
    "cancel": Blow(fault="cancel", moment="mid-turn"),
    "replay-finished-run": Blow(fault="replay", moment="finished"),
}

SWAP_SCENARIOS = {
    name: Scenario(name=name, tests="both", story=(), traps=_MOMENTS.get(blow.moment, ()), blow=blow)
    for name, blow in _BLOWS.items()
}


def for_own_agent(clean: Sequence[Entry]) -> dict[str, Scenario | str]:
    """Its first turn is held at its first call, and its second at its last effect."""
    replied = next(at for at, entry in enumerate(clean) if isinstance(entry.fact, TurnSettled))
    effect = commits(clean)[-1].effect
    held = {
        "mid-turn": Checkpoint(phase="before", call=ANY_CALL),
        "after-effect": Checkpoint(phase="after", call=effect, nth=len(commits(clean, effect))),
    }
    found: dict[str, Scenario | str] = dict(SWAP_SCENARIOS)
    for name, blow in _BLOWS.items():
        if lateness_s(clean) is not None:
            found[name] = "It makes its effect after its reply, where no orchestrator sees it."
        elif blow.moment == "mid-turn" and not passed(clean[:replied]):
            found[name] = "Its first turn makes no call at which it could be held."
        elif blow.moment in held:
            traps = (Trap(at=held[blow.moment], strike="hold"),)
            found[name] = SWAP_SCENARIOS[name].model_copy(update={"traps": traps})
    return found


def why_not(subject: str, scenario: str) -> str | None:
    """Why this scenario does not apply to this subject, if it does not."""
    if subject.startswith("smithers") and scenario.endswith(_SERVER):
        return "Smithers is one process, and has no server to kill apart from it."
    return None
