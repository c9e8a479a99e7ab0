"""The Compare workflow, on real Temporal with both real frameworks."""

import secrets

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest
from temporalio.client import WorkflowFailureError

from domain.compare import CompareRequest
from domain.errors import Unfinished, UsageError
from domain.history import ProposalMade, ToolCalled, TurnSent
from domain.runs import TASK_QUEUE
from domain.scripted.model import ScriptedModel
from tests.support.lab import HeldModel
from tests.support.waiting import eventually


def unique_prompt():
    return f"What is a lease?{' ' * secrets.randbelow(3)}\n{'?' * secrets.randbelow(2000)}"


async def start(lab, model=None):
    prompt = unique_prompt()
    lab.models.special[prompt] = model
    return await lab.temporal.start("Compare", CompareRequest(prompt=prompt), "")


async def ended(lab, execution):
    await lab.temporal.wait(execution)
    return await lab.store.runs.get(execution.run_id)


async def assert_one_turn_each(lab, run):
    assert run.status == "completed"
    for side in run.result["sides"]:
        assert len(await lab.facts(side["thread_id"], TurnSent)) == 1
        assert len(await lab.facts(side["thread_id"], ToolCalled)) == 5
        assert len(await lab.facts(side["thread_id"], ProposalMade)) == 1
        assert side["model_calls"] == {"eve": 10, "flue": 9}[side["agent"]]


async def reset(lab, execution):
    await lab.temporal.client.workflow_service.reset_workflow_execution(
        ResetWorkflowExecutionRequest(
            namespace="default",
            workflow_execution=WorkflowExecution(workflow_id=execution.workflow_id),
            reason="test",
            workflow_task_finish_event_id=4,
            request_id=secrets.token_hex(8),
        )
    )


async def test_both_turns_run_at_once(lab):
    waiting = set()

    class Rendezvous:
        async def complete(self, request, caller):
            waiting.add(caller.thread.agent)
            await eventually(lambda: len(waiting) == 2)
            return await ScriptedModel().complete(request, caller)

    await assert_one_turn_each(lab, await ended(lab, await start(lab, Rendezvous())))


async def test_one_side_failing_leaves_the_other_whole(lab, agent):
    class FailsOneSide:
        async def complete(self, request, caller):
            if caller.thread.agent == agent:
                raise UsageError("The model refuses.")
            return await ScriptedModel().complete(request, caller)

    run = await ended(lab, await start(lab, FailsOneSide()))

    failed, whole = sorted(run.result["sides"], key=lambda side: side["agent"] != agent)
    assert (run.status, failed["outcome"], failed["text"]) == ("failed", "failed", None)
    assert (whole["outcome"], whole["tool_calls"]) == ("completed", 5)
    assert run.result["review"]["winner"] == whole["agent"]


async def test_a_reset_in_mid_turn_starts_no_second_turn(lab):
    model = HeldModel()
    execution = await start(lab, model)
    await model.called.wait()

    await reset(lab, execution)
    model.go.set()

    await assert_one_turn_each(lab, await ended(lab, execution))


async def test_a_reset_of_a_finished_run_gives_the_same_result(lab):
    execution = await start(lab)
    first = await ended(lab, execution)

    await reset(lab, execution)

    assert await lab.temporal.client.get_workflow_handle(execution.workflow_id).result() == first.result
    await assert_one_turn_each(lab, first)


async def test_a_terminated_run_can_be_revived(lab):
    model = HeldModel()
    execution = await start(lab, model)
    await model.called.wait()
    await lab.temporal.client.get_workflow_handle(execution.workflow_id).terminate()
    model.go.set()
    with pytest.raises(Unfinished, match="outlast resume"):
        await lab.temporal.wait(execution)

    await lab.temporal.revive(execution)

    await assert_one_turn_each(lab, await ended(lab, execution))


async def test_a_reused_workflow_id_is_another_run(lab):
    first, second = [
        await lab.temporal.client.execute_workflow("Compare", {"prompt": prompt}, id="same", task_queue=TASK_QUEUE)
        for prompt in ("What is a lease?", "What is a saga?")
    ]

    assert first["run_id"] != second["run_id"]
    assert all("Source: leases.md" in side["text"] for side in first["sides"])
    assert all("Source: sagas.md" in side["text"] for side in second["sides"])


@pytest.mark.parametrize("in_mid_turn", [True, False])
async def test_a_cancel_settles_both_turns_and_is_stored(lab, in_mid_turn):
    model = HeldModel()
    execution = await start(lab, model)
    if in_mid_turn:
        await model.called.wait()

    await lab.temporal.cancel(execution)
    run = await ended(lab, execution)
    model.go.set()

    assert [run.status, *(side["outcome"] for side in run.result["sides"])] == ["cancelled"] * 3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([{"prompt": ""}], "The prompt is empty"),
        ([{"prompt": 7}], "prompt: Input should be a valid string"),
        ([{"promt": "x"}], "promt: Extra inputs"),
        ([{"prompt": "x", "agents": ["eve", "adam"]}], "no agent named 'adam'"),
        ([{"prompt": "x", "conditions_id": "none"}], "No conditions are stored"),
        (["What is a lease?"], "one JSON object, with: prompt"),
        ([], "one JSON object"),
        ([{"prompt": "x"}, {}], "one JSON object"),
    ],
)
async def test_bad_input_fails_the_workflow_at_once(lab, given, message):
    with pytest.raises(WorkflowFailureError) as failure:
        await lab.temporal.client.execute_workflow(
            "Compare", args=given, id=secrets.token_hex(8), task_queue=TASK_QUEUE
        )

    assert message in failure.value.cause.message
