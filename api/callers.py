"""Who an agent's call is from, and what it sent."""

from secrets import compare_digest
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import JsonValue

from api.services import Uses
from domain.conversation import Caller
from domain.errors import NotFound, UsageError
from domain.text import ID_PATTERN, load_agent_json

_bearer = HTTPBearer(scheme_name="agent", description="A framework's service token.")


async def _framework(services: Uses, given: Annotated[HTTPAuthorizationCredentials, Depends(_bearer)]) -> str:
    for name, token in services.agent_tokens.items():
        if compare_digest(token.encode(), given.credentials.encode()):
            return name
    raise HTTPException(401, "This route takes a framework's service token.", {"www-authenticate": "Bearer"})


async def _caller(
    services: Uses,
    framework: Annotated[str, Depends(_framework)],
    outlast_thread: Annotated[str, Header(pattern=ID_PATTERN)],
    outlast_subagent: Annotated[bool, Header()] = False,
) -> Caller:
    thread, turn = await services.store.threads.with_turn_in_progress(outlast_thread)
    if thread.agent != framework:
        raise NotFound(f"There is no thread {outlast_thread}.")
    return Caller(thread=thread, turn=turn, subagent=outlast_subagent)


async def _body(request: Request) -> JsonValue:
    try:
        body: JsonValue = load_agent_json((await request.body()).decode())
    except ValueError as error:
        raise UsageError(f"The body is not JSON: {error}.") from None
    return body


Calling = Annotated[Caller, Depends(_caller)]
AgentBody = Annotated[JsonValue, Depends(_body)]
