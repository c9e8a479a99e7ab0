"""What the routes work with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from activities.tools import Handler
from adapters.postgres.store import Store
from domain.chat import Model


@dataclass(frozen=True)
class Services:
    store: Store
    model: Model
    tools: Mapping[str, Handler]
    agent_tokens: Mapping[str, str]


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Uses = Annotated[Services, Depends(_services)]
