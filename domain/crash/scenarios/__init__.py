"""The scenarios, one to a file."""

from domain.crash.scenario import Scenario
from domain.crash.scenarios import (
    concurrent_approvals,
    duplicate_approval,
    duplicate_input,
    duplicate_publish,
    kill_after_effect,
    kill_after_tool,
    kill_database,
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
# For a subject whose state is in a database server.
DATABASE_SCENARIOS = {kill_database.SCENARIO.name: kill_database.SCENARIO}
