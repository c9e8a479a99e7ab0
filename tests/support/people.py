"""A user of the API."""

import json
import secrets

import httpx
from httpx_sse import aconnect_sse

from tests.support.lab import QUESTION
from tests.support.waiting import DEADLINE_S

WAIT = {"wait": DEADLINE_S}


class Person(httpx.AsyncClient):
    def __init__(self, api_url, token, name="owner"):
        headers = {"authorization": f"Bearer {token}"}
        super().__init__(base_url=f"{api_url}/v1", headers=headers, timeout=DEADLINE_S + 10, trust_env=False)
        self.name = name
        self.token = token

    async def ok(self, method, path, **options):
        response = await self.request(method, path, **options)
        assert response.is_success, response.text
        return response.json()

    async def items(self, path, **params):
        return (await self.ok("GET", path, params=params))["items"]

    async def thread(self, agent):
        return (await self.ok("POST", "/threads", json={"agent": agent}))["id"]

    async def message(self, thread, text=QUESTION, key=None, **params):
        headers = {"idempotency-key": key or secrets.token_hex(8)}
        return await self.post(f"/threads/{thread}/messages", json={"text": text}, headers=headers, params=params)

    async def say(self, thread, text=QUESTION, key=None):
        """Send, and return the reply."""
        turn = (await self.message(thread, text, key, **WAIT)).json()
        assert turn.get("status") == "completed", turn
        return turn["reply"]

    async def proposal(self, thread):
        await self.say(thread)
        return (await self.items(f"/threads/{thread}/proposals"))[0]

    async def job(self, thread, request="Start a research-report job on how a lease expires."):
        await self.say(thread, request)
        return (await self.items(f"/threads/{thread}/jobs"))[0]

    async def decide(self, subject, decision="approve", **more):
        route = "jobs" if subject["id"].startswith("job_") else "proposals"
        return await self.post(f"/{route}/{subject['id']}/decision", json={"decision": decision, **more}, params=WAIT)

    async def events(self, thread, after=None, follow=False):
        headers = {"last-event-id": str(after)} if after else {}
        path = f"/threads/{thread}/events"
        async with aconnect_sse(self, "GET", path, headers=headers, params={"follow": follow}) as source:
            async for event in source.aiter_sse():
                if event.data:
                    entry = json.loads(event.data)
                    assert (event.id, event.event) == (str(entry["id"]), entry["fact"]["kind"])
                    yield entry

    async def facts(self, thread, kind):
        return [entry["fact"] async for entry in self.events(thread) if entry["fact"]["kind"] == kind]
