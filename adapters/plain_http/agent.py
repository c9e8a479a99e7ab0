"""An agent that takes one POST for each turn, and answers it with the reply.

It keeps no stream to re-attach to. Reading a turn is sending it, so each repeat has the same key.
"""

import re
from collections.abc import AsyncGenerator

import httpx

from adapters.http import Service
from domain.agents import Endpoint, NativeEvent
from domain.base import Json
from domain.config import AgentConfig
from domain.conversation import Receipt, Settlement, Thread, Turn
from domain.errors import BadReply
from domain.history import AgentEvent
from domain.json_path import at_path
from domain.text import shorten

# A turn has a time limit of its own.
_NO_TIMEOUT = httpx.Timeout(None, connect=5)


class PlainAgent:
    def __init__(self, name: str, endpoint: Endpoint, config: AgentConfig | None = None) -> None:
        self.endpoint = endpoint
        self._config = config or AgentConfig(protocol="http", url=endpoint.url)
        self._service = Service(name, endpoint)

    async def ask(self, text: str, session: str, key: str) -> tuple[str, Json]:
        """Returns the reply's text, and all that it came in."""
        body = _filled(self._config.body, {"prompt": text, "session": session})
        reply = await self._service.json("POST", None, json=body, headers={"idempotency-key": key}, timeout=_NO_TIMEOUT)
        if not isinstance(output := at_path(reply, self._config.reply_path), str):
            where = f"no text at `{self._config.reply_path}` in its reply, {shorten(repr(reply), 200)}"
            raise BadReply(f"{self._service.name} gave {where}. Set `reply_path` to where the text is.")
        return output, reply

    async def preflight(self) -> None:
        """The protocol has no route but the one that starts a turn."""

    async def open(self, thread: Thread) -> str:
        return thread.id

    async def send(self, thread: Thread, turn: Turn) -> Receipt:
        return Receipt(conversation_id=thread.id, id=turn.id, cursor=thread.cursor, message=turn.text)

    def reader(self, receipt: Receipt) -> "PlainReader":
        return PlainReader(self, receipt)

    async def cancel(self, receipt: Receipt) -> None:
        """Closing the connection is all that the protocol has."""

    async def aclose(self) -> None:
        await self._service.aclose()


class PlainReader:
    def __init__(self, agent: PlainAgent, receipt: Receipt) -> None:
        self._agent = agent
        self._receipt = receipt
        self.cursor = receipt.cursor
        self.settlement: Settlement | None = None

    async def read(self) -> AsyncGenerator[list[NativeEvent]]:
        receipt = self._receipt
        text, reply = await self._agent.ask(receipt.message or "", receipt.conversation_id, receipt.id)
        self.settlement = Settlement(outcome="completed", text=text)
        turn = int(self.cursor or 0)
        self.cursor = str(turn + 1)
        yield [
            NativeEvent(event=AgentEvent(type="text", text=text, native_type="reply", place=(turn, 0)), raw=reply),
            NativeEvent(event=AgentEvent(type="settled", native_type="reply", place=(turn, 1)), raw=None),
        ]


def _filled(template: Json, values: dict[str, str]) -> Json:
    if isinstance(template, str):
        return re.sub(r"\{(prompt|session)\}", lambda name: values[name[1]], template)
    if isinstance(template, dict):
        return {key: _filled(value, values) for key, value in template.items()}
    return [_filled(value, values) for value in template] if isinstance(template, list) else template
