"""Builds and runs the API."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from activities.search import Library
from activities.tools import ResearchTools
from api.app import create_app
from api.services import Services
from deploy.core import Core, open_core
from deploy.settings import Settings
from deploy.stack.messages import Wiring
from domain.chat import Model
from domain.scripted.model import ScriptedModel


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the command that this server runs in."""
        yield


@asynccontextmanager
async def serving(core: Core, wiring: Wiring, model: Model, listener: socket.socket) -> AsyncIterator[None]:
    services = Services(
        store=core.store,
        model=model,
        tools=ResearchTools(core.store, Library(core.store.corpora)).handlers(),
        agent_tokens={name: endpoint.token for name, endpoint in wiring.agents.items()},
    )
    config = uvicorn.Config(
        create_app(services),
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        # Longer than any client keeps an idle connection, so that none is closed under a request.
        timeout_keep_alive=120,
        timeout_graceful_shutdown=2,
    )
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await running


async def serve(settings: Settings, wiring: Wiring, listener: socket.socket) -> None:
    async with open_core(settings, wiring) as core, serving(core, wiring, ScriptedModel(), listener):
        await asyncio.Future()
