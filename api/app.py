"""Puts the routes together."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from api import effects, events, gateway, jobs, mcp, proposals, runtime_events, steps, threads, tools
from api.errors import ErrorReply, install_error_handlers
from api.guard import SameOriginOnly
from api.pages import conversations, runs, sign_in
from api.pages.render import HERE
from api.services import Services

# An agent sends its whole transcript with every model call.
MAX_AGENT_BODY_BYTES = 16_000_000
MAX_BODY_BYTES = 1_000_000


def create_app(services: Services) -> FastAPI:
    app = FastAPI(
        title="Outlast",
        version="1",
        # These pages would load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": ErrorReply}},
    )
    app.state.services = services
    install_error_handlers(app)

    @app.get("/health", summary="Whether the API is up")
    async def health() -> dict[str, bool]:
        return {"ok": True}

    app.include_router(gateway.router, prefix="/v1/agent", tags=["agents"], max_body_size=MAX_AGENT_BODY_BYTES)
    app.include_router(tools.router, prefix="/v1/agent", tags=["agents"])
    app.include_router(runtime_events.router, prefix="/v1/agent", tags=["agents"])
    app.include_router(mcp.router, prefix="/v1/agent", tags=["agents"])
    app.include_router(effects.router, prefix="/v1", max_body_size=MAX_AGENT_BODY_BYTES)
    for router in (threads.router, events.router, proposals.router, jobs.router, steps.router):
        app.include_router(router, prefix="/v1")
    for router in (sign_in.router, conversations.router, runs.router):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    app.add_middleware(SameOriginOnly)
    return app
