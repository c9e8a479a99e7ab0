"""The model gateway: an OpenAI-compatible endpoint that records every call before it answers."""

import secrets

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from api.callers import AgentBody, Calling
from api.errors import status_of
from api.openai_format import chunks, whole
from api.services import Uses
from domain.chat import ChatRequest, Completion
from domain.errors import OutlastError, UsageError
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
    called = ModelCalled(call_id=call_id, subagent=caller.subagent, asked=request.asked(), applied=settings)
    await services.store.history.append(Entry.of(caller, called, raw=body))

    try:
        if caller.subagent and caller.thread.conditions.failures.subagent:
            raise UsageError("The subagent's model fails on purpose (DEMO_FORCE_SUBAGENT_FAILURE).")
        completion = await services.model.complete(request, caller) if caller.turn else _TURN_IS_OVER
    except OutlastError as error:
        await services.store.history.append(Entry.of(caller, ModelRefused(call_id=call_id, status=status_of(error))))
        raise

    answered = ModelAnswered(
        call_id=call_id,
        input_tokens=completion.input_tokens,
        output_tokens=completion.output_tokens,
        text=completion.text,
        tool_names=tuple(call.function.name for call in completion.tool_calls),
    )
    await services.store.history.append(Entry.of(caller, answered, raw=completion.model_dump(mode="json")))

    if not request.stream:
        return JSONResponse(whole(call_id, settings.id, completion))
    with_usage = bool(request.stream_options and request.stream_options.include_usage)
    return Response(b"".join(chunks(call_id, settings.id, completion, with_usage)), media_type="text/event-stream")
