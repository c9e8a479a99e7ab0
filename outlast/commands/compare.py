"""`outlast compare` and `fallback`: one prompt, two agents."""

from pathlib import Path
from typing import Any

from deploy.runtimes import RUNTIMES
from deploy.settings import load_settings
from deploy.stack.lease import EVERY_PART
from domain.compare import CompareRequest, check_agents
from domain.errors import UsageError
from domain.fallback import FallbackRequest
from domain.text import validated
from outlast.session import open_session
from outlast.views.runs import print_run
from outlast.watching import chosen_corpus, save_conditions, start

_REQUESTS = {"Compare": CompareRequest, "Fallback": FallbackRequest}


async def ask_agents(
    workflow: str, given: dict[str, Any], folder: Path | None, orchestrator: str, as_json: bool
) -> int:
    check_agents(given["agents"], RUNTIMES)
    request = validated(_REQUESTS[workflow], given)
    if orchestrator != "temporal":
        raise UsageError(f"There is no orchestrator named {orchestrator!r}. Choose from: temporal.")
    corpus = chosen_corpus(folder)
    async with open_session(load_settings(), EVERY_PART) as session:
        request = request.model_copy(update={"conditions_id": await save_conditions(session, corpus)})
        run, interrupted = await start(session, workflow, request, request.prompt)
        return print_run(run, as_json, interrupted=interrupted)
