"""Connects each thread to the process that holds its conversation."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from activities.turns import Turns
from adapters.plain_http.agent import PlainAgent
from adapters.postgres.store import Store
from deploy.runtimes import RUNTIMES
from deploy.stack.messages import Wiring
from domain.agents import Agent, Endpoint
from domain.conversation import Thread
from domain.trial_tokens import trial_service_token


@asynccontextmanager
async def open_turns(store: Store, wiring: Wiring) -> AsyncIterator[Turns]:
    def connect(thread: Thread) -> Agent | None:
        if config := thread.conditions.agents.get(thread.agent):
            endpoint = Endpoint(url=config.url, token=os.environ.get(config.token_env or "", ""))
            return PlainAgent(thread.agent, endpoint, config)
        if thread.agent_url:
            token = trial_service_token(wiring.owner_token, thread.id)
            return RUNTIMES[thread.agent].connect(Endpoint(url=thread.agent_url, token=token))
        return None

    async with AsyncExitStack() as opened:
        agents = {name: RUNTIMES[name].connect(endpoint) for name, endpoint in wiring.agents.items()}
        for agent in agents.values():
            opened.push_async_callback(agent.aclose)
        yield Turns(store, agents, connect)
