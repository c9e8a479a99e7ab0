"""Builds and runs the API."""

import socket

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


def build_server(core: Core, wiring: Wiring, model: Model) -> uvicorn.Server:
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
    return uvicorn.Server(config)


async def serve(settings: Settings, wiring: Wiring, listener: socket.socket) -> None:
    async with open_core(settings, wiring) as core:
        await build_server(core, wiring, ScriptedModel()).serve([listener])
