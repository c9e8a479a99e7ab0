"""Eve's HTTP protocol."""

import re

from adapters.eve.reader import EveReader
from adapters.http import Service
from domain.agents import Endpoint
from domain.conversation import Receipt, Thread, Turn
from domain.errors import BadReply


class EveAgent:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._eve = Service("Eve", endpoint)

    async def preflight(self) -> str:
        info = await self._eve.json("GET", "/eve/v1/info")
        # No field gives the version, but each built-in definition names the release that it came from.
        if found := re.search(r"eve@(\d[\w.-]*):", str(info)):
            return found[1]
        raise BadReply("The server at Eve's address does not describe itself as Eve. Check EVE_BASE_URL.")

    async def open(self, thread: Thread) -> str:
        # The session is created empty. A first message sent with it would go under a key of another kind,
        # which a repeated send could not match.
        created = await self._eve.json("POST", "/eve/v1/session", json={"operationId": thread.id})
        with self._eve.translating():
            return str(created["sessionId"])

    async def send(self, thread: Thread, turn: Turn) -> Receipt:
        body: dict[str, object] = {"message": turn.text, "idempotencyKey": turn.id}
        if thread.output_schema:
            body["outputSchema"] = thread.output_schema
        accepted = await self._eve.json(
            "POST",
            f"/eve/v1/session/{thread.conversation_id}",
            json=body,
            headers={"outlast-thread": thread.id},
        )
        with self._eve.translating():
            return Receipt(conversation_id=accepted["sessionId"], id=accepted["deliveryId"], cursor=thread.cursor)

    def reader(self, receipt: Receipt) -> EveReader:
        return EveReader(self._eve, receipt)

    async def cancel(self, receipt: Receipt) -> None:
        await self._eve.json("POST", f"/eve/v1/session/{receipt.conversation_id}/cancel", json={})

    async def aclose(self) -> None:
        await self._eve.aclose()
