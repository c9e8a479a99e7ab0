"""`outlast compare` and `fallback`: one prompt, two agents."""

from pathlib import Path
from typing import Any

from deploy.runtimes import RUNTIMES
from deploy.settings import load_settings
from domain.compare import CompareRequest, check_agents
from domain.fallback import FallbackRequest
from domain.orchestrators import orchestrator_named
from domain.text import validated
from outlast.provide import whole_stack
from outlast.session import open_session
from outlast.views.runs import print_run
from outlast.watching import chosen_corpus, save_conditions, start

_REQUESTS = {"Compare": CompareRequest, "Fallback": FallbackRequest}


async def ask_agents(
    workflow: str, given: dict[str, Any], folder: Path | None, orchestrator: str, as_json: bool
) -> int:
    check_agents(given["agents"], RUNTIMES)
    request = validated(_REQUESTS[workflow], given)
    on, corpus, settings = orchestrator_named(orchestrator), chosen_corpus(folder), load_settings()
    async with open_session(settings, whole_stack(settings, on)) as session:
        request = request.model_copy(update={"conditions_id": await save_conditions(session, corpus)})
        run, interrupted = await start(session, workflow, request, request.prompt, on)
        return print_run(run, as_json, interrupted=interrupted)
