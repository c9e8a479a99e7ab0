"""Flue's HTTP protocol."""

from adapters.flue.reader import FlueReader
from adapters.http import Service
from domain.agents import Endpoint
from domain.conversation import Receipt, Thread, Turn

_MOUNT = "/agents/publisher"


class FlueAgent:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._flue = Service("Flue", endpoint)

    async def preflight(self) -> str:
        info = await self._flue.json("GET", "/info")
        with self._flue.translating():
            return str(info["version"])

    async def open(self, thread: Thread) -> str:
        """The caller names a Flue conversation, and its first message creates it."""
        return thread.id

    async def send(self, thread: Thread, turn: Turn) -> Receipt:
        body: dict[str, object] = {"kind": "user", "body": turn.text, "idempotencyKey": turn.id}
        if thread.output_schema:
            body["initialData"] = {"outputSchema": thread.output_schema}
        accepted = await self._flue.json("POST", f"{_MOUNT}/{thread.id}", json=body)
        with self._flue.translating():
            # Flue's own offset differs between a first send and a repeat. Ours gives both the same events.
            return Receipt(conversation_id=thread.id, id=accepted["submissionId"], cursor=thread.cursor)

    def reader(self, receipt: Receipt) -> FlueReader:
        return FlueReader(self._flue, f"{_MOUNT}/{receipt.conversation_id}", receipt)

    async def cancel(self, receipt: Receipt) -> None:
        await self._flue.json("POST", f"{_MOUNT}/{receipt.conversation_id}/abort")

    async def aclose(self) -> None:
        await self._flue.aclose()
