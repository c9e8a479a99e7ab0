import pytest

from domain.history import AgentEvent, EffectCommitted
from tests.support.runtimes import crash_column, failures

pytestmark = pytest.mark.runtimes
NAME = "eve+native-approval"


@pytest.mark.parametrize(("decision", "published"), [("approve", 1), ("deny", 0)])
async def test_eve_holds_the_call_across_a_kill_until_our_decision_answers_it(lab, user, decision, published):
    thread = await user.thread(await lab.provide(NAME))
    proposal = await user.proposal(thread)

    await lab.frameworks[NAME].restart()
    decided = (await user.decide(proposal, decision)).json()

    events = [event.native_type for event in await lab.facts(thread, AgentEvent)]
    assert (events.count("interaction.opened"), events.count("response.submitted")) == (1, 1)
    assert decided["turn"]["status"] == "completed"
    assert len(await lab.facts(thread, EffectCommitted)) == published


async def test_an_answer_that_is_typed_to_eve_publishes_nothing(lab, user):
    thread = await user.thread(await lab.provide(NAME))
    await user.proposal(thread)

    assert "still waits for approval" in await user.say(thread, "approve")
    assert await lab.facts(thread, EffectCommitted) == []


async def test_its_column_of_the_matrix(running):
    trials = await crash_column(running, NAME)

    assert failures(trials) == {"model-errors": ("lost", "none")}
    assert trials["kill-after-effect"]["effect_attempts"] == 2
