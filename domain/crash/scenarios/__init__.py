"""The scenarios, one to a file."""

from difflib import get_close_matches

from domain.crash.scenario import CLEAN, Scenario, kill_at
from domain.crash.scenarios import (
    concurrent_approvals,
    duplicate_approval,
    duplicate_input,
    duplicate_publish,
    kill_after_effect,
    kill_after_tool,
    kill_during_model,
    kill_during_recovery,
    kill_in_subagent,
    kill_mid_stream,
    lost_reply,
    model_errors,
    restart_awaiting_approval,
    resume_conversation,
    sigterm_in_tool,
    stream_reconnect,
)
from domain.errors import UsageError
from domain.faults import Checkpoint
from domain.text import shorten

SCENARIOS: dict[str, Scenario] = {
    module.SCENARIO.name: module.SCENARIO
    for module in (
        kill_during_model,
        kill_after_tool,
        restart_awaiting_approval,
        resume_conversation,
        stream_reconnect,
        duplicate_input,
        duplicate_approval,
        duplicate_publish,
        kill_mid_stream,
        kill_after_effect,
        lost_reply,
        kill_in_subagent,
        kill_during_recovery,
        sigterm_in_tool,
        concurrent_approvals,
        model_errors,
    )
}


def scenario_named(name: str) -> Scenario:
    """Also takes the name of a sweep's trial, such as `after-publish_artifact-1`."""
    if checkpoint := Checkpoint.named(name):
        return kill_at(checkpoint)
    return CLEAN if name == CLEAN.name else one_of(SCENARIOS, name)


def one_of(known: dict[str, Scenario], name: str) -> Scenario:
    if name in known:
        return known[name]
    nearest = "".join(f" Did you mean {near}?" for near in get_close_matches(name[:100], known, n=1))
    raise UsageError(f"There is no scenario named {shorten(name, 40)!r}.{nearest} Choose from: {', '.join(known)}.")
