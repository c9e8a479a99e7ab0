"""Connects each thread to the process that holds its conversation."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from activities.hosts import Hosts
from activities.turns import Turns
from adapters.pool import Pool
from adapters.postgres.store import Store
from adapters.processes.instance import Site
from deploy.projects import project
from deploy.runtimes import RUNTIMES
from deploy.settings import Settings
from deploy.stack.messages import Wiring
from domain.agents import Agent, Endpoint
from domain.conversation import Thread
from domain.trial_tokens import trial_service_token


def site(settings: Settings, wiring: Wiring, purpose: str) -> Site:
    home = settings.outlast_home
    return Site(home / purpose, home / "logs" / purpose, wiring.api_url, wiring.owner_token)


def _connect(name: str, endpoint: Endpoint) -> Agent:
    members = [RUNTIMES[name].connect(endpoint.model_copy(update={"url": url})) for url in endpoint.url.split(",")]
    return Pool(members) if len(members) > 1 else members[0]


@asynccontextmanager
async def open_turns(store: Store, settings: Settings, wiring: Wiring) -> AsyncIterator[tuple[Turns, Hosts]]:
    home = settings.outlast_home

    def connect(thread: Thread) -> Agent | None:
        token = trial_service_token(wiring.owner_token, thread.id)
        of_trial = Endpoint(url=thread.agent_url, token=token) if thread.agent_url else None
        if thread.own_agent:
            return project(home, thread.agent, thread.own_agent).connect(of_trial)
        return RUNTIMES[thread.agent].connect(of_trial) if of_trial else None

    async with AsyncExitStack() as opened:
        agents = {name: _connect(name, endpoint) for name, endpoint in wiring.agents.items()}
        for agent in agents.values():
            opened.push_async_callback(agent.aclose)
        hosts = Hosts(store, site(settings, wiring, "agents"), lambda name, own: project(home, name, own).subject())
        await opened.enter_async_context(aclosing(hosts))
        yield Turns(store, agents, connect, None if settings.is_deployed else hosts), hosts
