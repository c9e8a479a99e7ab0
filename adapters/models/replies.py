"""Reads a provider's reply, whole or streamed, into a completion."""

from adapters.models.prices import cost_usd
from domain.base import Json
from domain.chat import Completion, Function, ToolCall
from domain.config import ModelSettings


def completion_of(model: ModelSettings, message: Json, usage: Json) -> Completion:
    usage = usage or {}
    read, written = usage.get("prompt_tokens"), usage.get("completion_tokens")
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    return Completion(
        text=message.get("content") or message.get("refusal"),
        tool_calls=message.get("tool_calls") or (),
        input_tokens=read,
        output_tokens=written,
        cost_usd=cost_usd(model, read, written, cached),
    )


class StreamedReply:
    def __init__(self, model: ModelSettings) -> None:
        self._model = model
        self._text: list[str] = []
        self._calls: dict[int, list[Json]] = {}
        self._usage: Json = None
        self.is_finished = False

    def add(self, chunk: Json) -> None:
        self._usage = chunk.get("usage") or self._usage
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or {}
            self._text.append(delta.get("content") or delta.get("refusal") or "")
            for piece in delta.get("tool_calls") or ():
                self._calls.setdefault(piece.get("index", len(self._calls)), []).append(piece)
            self.is_finished |= bool(choice.get("finish_reason"))

    def completion(self) -> Completion:
        calls = [
            ToolCall(
                id=pieces[0].get("id") or "",
                function=Function(name=_joined(pieces, "name"), arguments=_joined(pieces, "arguments")),
            )
            for pieces in self._calls.values()
        ]
        return completion_of(self._model, {"content": "".join(self._text), "tool_calls": calls}, self._usage)


def _joined(pieces: list[Json], field: str) -> str:
    return "".join((piece.get("function") or {}).get(field) or "" for piece in pieces)
