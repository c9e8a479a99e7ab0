"""`outlast crash` and `swap`."""

from typing import Any

from deploy.runtimes import RUNTIMES
from deploy.settings import load_settings
from deploy.stack.lease import OWN_PARTS
from domain.compare import check_agents
from domain.crash.matrix import CrashRequest
from domain.text import validated
from outlast.provide import install
from outlast.session import open_session
from outlast.views.runs import Outputs, print_stored_run
from outlast.watching import start


async def crash(given: dict[str, Any], outputs: Outputs) -> int:
    request = validated(CrashRequest, given)
    check_agents(request.agents, RUNTIMES)
    request.first_cells()
    outputs.check()
    settings = load_settings()
    # Each trial starts a framework of its own, so the stack's are only installed.
    needed = [] if request.controls and not request.orchestrators else list(request.agents)
    await install(settings, needed + ["smithers"] * any("smithers" in subject for subject in request.subjects))
    async with open_session(settings, OWN_PARTS) as session:
        run, interrupted = await start(session, "Crash", request, request.title())
        return await print_stored_run(session.store, run, outputs, interrupted=interrupted)
