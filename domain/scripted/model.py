"""Runs the scripts as a model."""

import json
from collections.abc import Callable, Sequence
from functools import partial

from domain.base import digest
from domain.chat import ChatRequest, Completion, Function, ToolCall, bare_name
from domain.config import ScriptStep
from domain.conversation import Caller
from domain.scripted.agent import answer
from domain.scripted.moves import GaveUp, NextCall
from domain.scripted.own import play
from domain.scripted.research import find_source
from domain.scripted.transcript import Transcript

Script = Callable[[Transcript], str]


class ScriptedModel:
    def __init__(self, script: Script = answer, subagent_script: Script = find_source, seed: str = "") -> None:
        """Tool calls' ids differ with the seed, as a real model's do each time that it is asked."""
        self._seed = seed
        self._script = script
        self._subagent_script = subagent_script

    @classmethod
    def following(cls, script: Sequence[ScriptStep], call_number: int) -> "ScriptedModel":
        return cls(partial(play, script, call_number), partial(play, script, call_number), str(call_number))

    async def complete(self, request: ChatRequest, caller: Caller) -> Completion:
        read = _tokens(request.model_dump_json(include={"messages", "tools"}, exclude_none=True))
        try:
            if caller.subagent:
                text = self._subagent_script(Transcript.of_task(request))
            else:
                text = self._script(Transcript.of_turn(request, caller.turn.text if caller.turn else ""))
        except GaveUp as reason:
            text = str(reason)
        except NextCall as call:
            offered = {bare_name(tool.function.name): tool.function.name for tool in request.tools or ()}
            function = Function(
                name=offered.get(call.name, call.name), arguments=json.dumps(call.arguments, ensure_ascii=False)
            )
            # Unique within a conversation, because Flue skips a durable tool whose call id it has seen.
            call_id = f"call_{digest(caller.turn.id if caller.turn else '', call.name, str(read) + self._seed)}"
            return Completion(
                text=call.text,
                tool_calls=(ToolCall(id=call_id, function=function),),
                input_tokens=read,
                output_tokens=_tokens((call.text or "") + function.name + function.arguments),
            )
        return Completion(text=text, input_tokens=read, output_tokens=_tokens(text))


def _tokens(text: str) -> int:
    """This model's token is four bytes of UTF-8, which is near what real tokenizers give for English."""
    return -(-len(text.encode()) // 4)
