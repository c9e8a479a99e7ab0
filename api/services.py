"""What the routes work with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from activities.dispatcher import Dispatcher
from activities.job_control import JobControl
from activities.tools import Handler
from activities.turn_steps import Steps, TurnSteps
from adapters.postgres.store import Store
from domain.chat import Model
from domain.conditions import Conditions


@dataclass(frozen=True)
class Services:
    store: Store
    model: Model
    tools: Mapping[str, Handler]
    dispatcher: Dispatcher
    jobs: JobControl
    conditions: Conditions
    agent_tokens: Mapping[str, str]
    owner_token: str
    smithers_token: str
    steps: Steps
    turn_steps: TurnSteps


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Uses = Annotated[Services, Depends(_services)]
