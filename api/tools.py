"""The agents' tool endpoints, one for each tool. Every call is recorded before it is answered."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from activities.checkpoints import pass_checkpoint
from api.callers import AgentBody, Calling
from api.errors import error_response, status_of
from api.services import Services, Uses
from domain.base import Json, Value
from domain.conversation import Caller
from domain.errors import Conflict, NotFound, OutlastError, UsageError
from domain.history import Entry, ToolAnswered, ToolCalled
from domain.publication import Publication
from domain.text import shorten, validated
from domain.tools import REFUSED, TOOLS, Tool

router = APIRouter()

_BY_NAME = {tool.name: tool for tool in TOOLS}


@dataclass(frozen=True)
class Answer:
    """What a call came to, whichever protocol carries it."""

    output: Json = None
    error: str | None = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@router.post("/tools/{name}", summary="Call a tool", description=f"The tools are: {', '.join(_BY_NAME)}.")
async def call_tool(services: Uses, caller: Calling, name: str, body: AgentBody) -> Response:
    answer = await answer_call(services, caller, name, body)
    if answer.error is not None:
        return error_response(answer.status, answer.error)
    return JSONResponse(answer.output, headers=answer.headers)


async def answer_call(services: Services, caller: Caller, name: str, body: Json) -> Answer:
    """Raises `Severed` if the caller is to get no reply."""
    if name not in _BY_NAME or caller.thread.own_agent:
        raise NotFound(f"There is no tool named {shorten(name, 80)!r}.")
    call_id = f"tool-{secrets.token_hex(8)}"
    called = ToolCalled(call_id=call_id, subagent=caller.subagent, name=name, life=caller.life)
    await services.store.history.append(Entry.of(caller, called, raw=body))
    await pass_checkpoint(services.store, caller, call_id, "before")

    try:
        result = await _run(services, caller, _BY_NAME[name], body)
        answer = Answer(output=result.model_dump(mode="json"))
        if isinstance(result, Publication) and result.created and caller.thread.conditions.failures.crash_after_effect:
            # The agent kills itself on this, before its framework sees the reply. That works on any host.
            answer.headers["outlast-crash"] = "now"
    except OutlastError as error:
        message = f"{REFUSED} {error}" if isinstance(error, UsageError) else str(error)
        answer = Answer(error=message, status=status_of(error))

    answered = ToolAnswered(call_id=call_id, name=name, error=answer.error)
    await services.store.history.append(Entry.of(caller, answered, raw=answer.output))
    await pass_checkpoint(services.store, caller, call_id, "after")
    return answer


async def _run(services: Services, caller: Caller, tool: Tool[Any, Any], body: Json) -> Value:
    if caller.turn is None:
        raise Conflict("This turn has ended.")
    if caller.subagent and not tool.for_subagent:
        raise Conflict(f"A subagent may not use {tool.name}.")
    return await services.tools[tool.name](caller.thread, caller.turn, validated(tool.input, body))
