"""What both orchestrators promise, and that they run the same steps."""

import asyncio
import secrets

import pytest

from domain.compare import CompareRequest
from domain.errors import NotFound
from domain.fallback import FallbackRequest
from domain.history import TurnSent
from domain.runs import Execution
from tests.support.lab import HeldModel
from tests.support.waiting import eventually

REQUEST = CompareRequest(prompt="What is a lease?")
TIMED = {"thread_id", "first_token_ms", "total_ms", "input_tokens", "output_tokens", "interrupted"}


async def test_a_key_starts_one_run_even_after_it_has_ended(lab, on):
    orchestrator, key = lab.orchestrators[on], f"once-{secrets.token_hex(4)}"

    executions = await asyncio.gather(*(orchestrator.start("Compare", REQUEST, key) for _ in range(10)))
    run = await lab.ended(executions[0])
    steps = (await orchestrator.tree(executions[0])).steps()
    executions.append(await orchestrator.start("Compare", CompareRequest(prompt="Something else"), key))

    assert set(executions) == {run.execution}
    assert await orchestrator.state(run.execution) == "finished"
    assert (await orchestrator.tree(run.execution)).steps() == steps


async def test_a_run_that_has_ended_is_left_alone_by_wake_cancel_and_revive(lab, on):
    orchestrator = lab.orchestrators[on]
    run = await lab.ended(await lab.start(on, "Compare", REQUEST))

    await orchestrator.wake(run.execution)
    await orchestrator.cancel(run.execution)
    await orchestrator.revive(run.execution)

    assert await lab.ended(run.execution) == run


async def test_a_replay_gives_the_same_result_and_starts_no_turn(lab, on):
    run = await lab.ended(await lab.start(on, "Compare", REQUEST))

    await lab.orchestrators[on].replay(run.execution)

    assert await lab.ended(run.execution) == run
    assert [len(await lab.facts(side["thread_id"], TurnSent)) for side in run.result["sides"]] == [1, 1]


async def test_an_unknown_run_is_not_found(lab, on):
    unknown = Execution(orchestrator=on, workflow_id="none", first_run_id="00000000-0000-0000-0000-000000000000")

    with pytest.raises(NotFound):
        await lab.orchestrators[on].state(unknown)


@pytest.mark.parametrize(("workflow", "request_type"), [("Compare", CompareRequest), ("Fallback", FallbackRequest)])
async def test_both_take_the_same_steps_in_the_same_order_to_the_same_result(lab, workflow, request_type):
    seen = []
    for on, orchestrator in lab.orchestrators.items():
        run = await lab.ended(await lab.start(on, workflow, request_type(prompt="What is a lease?")))
        sides = [{key: value for key, value in side.items() if key not in TIMED} for side in run.result["sides"]]
        seen.append(((await orchestrator.tree(run.execution)).steps(), sides, run.result.get("review")))
        assert run.result["orchestrator"] == on

    assert seen[0] == seen[1]
    assert seen[0][0][:2] == [f"open_{workflow.lower()}", "run_turn"]


async def test_smithers_goes_on_at_boot_after_a_kill_in_mid_turn(lab):
    lab.models.special["What is a held saga?"] = model = HeldModel()
    execution = await lab.start("smithers", "Compare", CompareRequest(prompt="What is a held saga?"))
    await model.called.wait()

    await lab.smithers.restart()
    model.go.set()

    run = await lab.ended(execution)
    events = [event["event"] async for event in lab.orchestrators["smithers"].gateway.events(execution.workflow_id)]
    assert [(side["outcome"], side["tool_calls"]) for side in run.result["sides"]] == [("completed", 5)] * 2
    assert events.count("RunFinished") == 1


async def test_a_job_waits_for_smithers_while_it_is_down_and_says_so(lab, owner):
    conditions_id = await lab.store.runs.save_conditions(
        lab.core.conditions.model_copy(update={"job_orchestrator": "smithers"})
    )
    thread = (await owner.ok("POST", "/threads", json={"agent": "flue", "conditions_id": conditions_id}))["id"]
    await lab.smithers.kill()
    try:
        assert "Smithers does not answer" in await owner.say(thread, "Start a research-report job on leases")
        assert (await lab.ended(await lab.start("temporal", "Compare", REQUEST))).status == "completed"
    finally:
        await lab.smithers.start()

    (job,) = await owner.items(f"/threads/{thread}/jobs")

    async def listed_at_its_gate():
        return await lab.orchestrators["smithers"].gateway.get(job["id"]) and (
            await lab.orchestrators["smithers"].gateway.approvals(job["id"])
        )

    assert [gate["nodeId"] for gate in await eventually(listed_at_its_gate)] == ["gate-1"]
    await lab.smithers.restart()
    decided = (await owner.decide(job)).json()["job"]
    assert (decided["status"], decided["error"]) == ("completed", None)


async def test_smithers_cannot_touch_what_it_does_not_orchestrate(lab, user):
    run = await lab.ended(await lab.start("temporal", "Compare", REQUEST))
    job = await user.job(await user.thread("flue"))
    headers = {"authorization": f"Bearer {lab.wiring.smithers.token}"}
    calls = {
        "normalise": {"run_id": run.id},
        "run_turn": {"run_id": run.id, "conversation": "eve", "agent": "eve", "key": "more", "prompt": "Publish it."},
        "return_report": {"job_id": job["id"]},
        "open_compare": {"execution": run.execution.model_dump(), "request": {"prompt": "x"}},
    }

    statuses = [
        (await user.post(f"/steps/{step}", json=body, headers=headers)).status_code for step, body in calls.items()
    ]

    assert statuses == [404] * len(calls)
