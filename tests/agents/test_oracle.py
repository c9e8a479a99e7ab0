"""Each framework's own client must read a turn as our adapter did.

It sends the same message under the same key, so it reads the very same turn.
"""

import asyncio
import json
from pathlib import Path

from domain.errors import UsageError
from tests.support.lab import HeldModel


class BrokenModel:
    async def complete(self, request, caller):
        raise UsageError("The model refuses.")


async def read_by_own_client(lab, tools, agent, turn):
    framework = lab.frameworks[agent]
    env = {
        "AGENT": agent,
        "URL": framework.endpoint.url,
        "TOKEN": framework.endpoint.token,
        "CONVERSATION": (await lab.store.threads.get(turn.thread_id)).conversation_id,
        "KEY": turn.id,
        "TEXT": turn.text,
    }
    script = Path(__file__).with_name("oracle.mjs").read_text()
    node = await asyncio.create_subprocess_exec(
        tools.program("node"), "--input-type=module", "-e", script, cwd=framework.app.build, env=env, stdout=-1
    )
    return json.loads((await asyncio.wait_for(node.communicate(), 60))[0])


async def test_both_read_the_same_text_in_each_turn_of_a_conversation(lab, tools, agent):
    thread = await lab.thread(agent)
    for text in ("What is a lease?", "What is the capital of France?", "How does a saga undo its work?"):
        turn = await lab.queue(thread, text)
        ours = await lab.turns.run(turn.id)

        assert ours.text
        assert await read_by_own_client(lab, tools, agent, turn) == {"outcome": "completed", "text": ours.text}


async def test_both_read_a_cancelled_turn(lab, tools, agent):
    model = HeldModel()
    turn = await lab.queue(await lab.thread(agent, model))
    running = asyncio.create_task(lab.turns.run(turn.id))
    await model.called.wait()
    await lab.turns.cancel(turn.id)
    model.go.set()

    assert (await running).outcome == (await read_by_own_client(lab, tools, agent, turn))["outcome"] == "cancelled"


async def test_both_read_a_failed_turn(lab, tools, agent):
    turn = await lab.queue(await lab.thread(agent, BrokenModel()))
    ours = await lab.turns.run(turn.id)

    assert ours.failure.kind == "model_error"
    assert ours.outcome == (await read_by_own_client(lab, tools, agent, turn))["outcome"] == "failed"
