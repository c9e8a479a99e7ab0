"""An agent that takes `{"prompt", "session"}` and answers `{"output"}`.

It keeps no stream to re-attach to. Reading a turn is sending it, so each repeat has the same key.
"""

from collections.abc import AsyncGenerator

import httpx

from adapters.http import Service
from domain.agents import Endpoint, NativeEvent
from domain.conversation import Receipt, Settlement, Thread, Turn
from domain.history import AgentEvent


class PlainAgent:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._service = Service(name, endpoint)

    async def preflight(self) -> None:
        """The protocol has no route but the one that starts a turn."""

    async def open(self, thread: Thread) -> str:
        return thread.id

    async def send(self, thread: Thread, turn: Turn) -> Receipt:
        return Receipt(conversation_id=thread.id, id=turn.id, cursor=thread.cursor, message=turn.text)

    def reader(self, receipt: Receipt) -> "PlainReader":
        return PlainReader(self._service, receipt)

    async def cancel(self, receipt: Receipt) -> None:
        """Closing the connection is all that the protocol has."""

    async def aclose(self) -> None:
        await self._service.aclose()


class PlainReader:
    def __init__(self, service: Service, receipt: Receipt) -> None:
        self._service = service
        self._receipt = receipt
        self.cursor = receipt.cursor
        self.settlement: Settlement | None = None

    async def read(self) -> AsyncGenerator[list[NativeEvent]]:
        receipt = self._receipt
        reply = await self._service.json(
            "POST",
            "",
            json={"prompt": receipt.message, "session": receipt.conversation_id},
            headers={"idempotency-key": receipt.id},
            # The turn has a time limit of its own.
            timeout=httpx.Timeout(None, connect=5),
        )
        with self._service.translating():
            self.settlement = Settlement(outcome="completed", text=reply["output"])
        turns_before = int(self.cursor or 0)
        self.cursor = str(turns_before + 1)
        yield [NativeEvent(event=AgentEvent(type="settled", native_type="reply", place=(turns_before, 0)), raw=reply)]
