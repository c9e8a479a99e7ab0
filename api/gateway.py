"""The model gateway: an OpenAI-compatible endpoint that records every call before it answers."""

import secrets
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, StreamingResponse

from activities.checkpoints import InjectedError, Severed, pass_checkpoint
from api.callers import AgentBody, Calling
from api.errors import error_response, status_of
from api.openai_format import halves, whole
from api.services import Uses
from domain.chat import ChatRequest, Completion
from domain.errors import OutlastError
from domain.history import Entry, ModelAnswered, ModelCalled, ModelRefused
from domain.text import validated

router = APIRouter()

# A framework may go on with a turn that Outlast has settled. An error would make it retry, or end the
# whole conversation; a last word ends the turn.
_TURN_IS_OVER = Completion(text="This turn has ended.", input_tokens=0, output_tokens=0)


@router.post("/chat/completions", summary="Call the model")
async def complete(services: Uses, caller: Calling, body: AgentBody) -> Response:
    request = validated(ChatRequest, body)
    call_id = f"chatcmpl-{secrets.token_hex(8)}"
    settings = caller.thread.conditions.model
    store = services.store
    called = ModelCalled(
        call_id=call_id, subagent=caller.subagent, asked=request.asked(), applied=settings, life=caller.life
    )
    await store.history.append(Entry.of(caller, called, raw=body))

    try:
        await pass_checkpoint(store, caller, call_id, "before")
        if caller.subagent and caller.thread.conditions.failures.subagent:
            raise InjectedError(400)
        completion = await services.model.complete(request, caller) if caller.turn else _TURN_IS_OVER
    except (OutlastError, InjectedError) as error:
        status = error.status if isinstance(error, InjectedError) else status_of(error)
        await store.history.append(Entry.of(caller, ModelRefused(call_id=call_id, status=status)))
        return error_response(status, str(error))

    answered = ModelAnswered(
        call_id=call_id,
        input_tokens=completion.input_tokens,
        output_tokens=completion.output_tokens,
        text=completion.text,
        tool_names=tuple(call.function.name for call in completion.tool_calls),
    )
    await store.history.append(Entry.of(caller, answered, raw=completion.model_dump(mode="json")))
    await pass_checkpoint(store, caller, call_id, "after")

    if not request.stream:
        return JSONResponse(whole(call_id, settings.id, completion))
    with_usage = bool(request.stream_options and request.stream_options.include_usage)
    first_half, rest = halves(call_id, settings.id, completion, with_usage)
    if not (caller.thread.conditions.traps and completion.text):
        return Response(first_half + rest, media_type="text/event-stream")

    async def with_a_checkpoint_between() -> AsyncIterator[bytes]:
        yield first_half
        with suppress(Severed):
            await pass_checkpoint(store, caller, call_id, "during")
            yield rest

    return StreamingResponse(with_a_checkpoint_between(), media_type="text/event-stream")
