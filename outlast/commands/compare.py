"""`outlast compare`."""

from pathlib import Path

from deploy.runtimes import RUNTIMES
from deploy.settings import load_settings
from deploy.stack.lease import EVERY_PART
from domain.compare import CompareRequest, check_agents
from domain.errors import UsageError
from domain.text import validated
from outlast.session import open_session
from outlast.views.runs import print_run
from outlast.watching import chosen_corpus, save_conditions, start


async def compare(prompt: str, agents: tuple[str, ...], folder: Path | None, orchestrator: str, as_json: bool) -> int:
    check_agents(agents, RUNTIMES)
    request = validated(CompareRequest, {"prompt": prompt, "agents": agents})
    if orchestrator != "temporal":
        raise UsageError(f"There is no orchestrator named {orchestrator!r}. Choose from: temporal.")
    corpus = chosen_corpus(folder)
    async with open_session(load_settings(), EVERY_PART) as session:
        request = request.model_copy(update={"conditions_id": await save_conditions(session, corpus)})
        run, interrupted = await start(session, "Compare", request, prompt)
        return print_run(run, as_json, interrupted=interrupted)
