"""Times the pages on a large store: `uv run python -m bench.pages`.

The store gets 10,000 copies of one real run, and a thread of 11 real turns. Copies of its first turn's events
take that thread past 5,000, so the page shows ten real turns with a long past behind them.
"""

import asyncio
import json
import secrets
import time

import httpx

from bench.harness import fresh_home, outlast, report
from deploy.settings import load_settings
from domain.conversation import OWNER, Thread
from domain.history import AgentEvent, kinds
from outlast.session import open_session

RUNS, EVENTS, TURNS_SHOWN, SAMPLES = 10_000, 5_000, 10, 20


async def main(sign_in_url: str, run_id: str) -> None:
    async with open_session(load_settings(), ["postgres"]) as session, httpx.AsyncClient(trust_env=False) as browser:
        store = session.store
        browser.base_url = httpx.URL(session.wiring.api_url)
        await browser.get(sign_in_url)
        run = await store.runs.get(run_id)
        for _ in range(RUNS):
            await store.runs.create(run.model_copy(update={"id": secrets.token_hex(8)}))
        thread = Thread(id="long", owner=OWNER, agent="eve", conditions=run.conditions)
        await store.threads.create(thread)
        for turn in range(1 + TURNS_SHOWN):
            form = {"action": "send", "key": secrets.token_hex(4), "text": "What is a lease?"}
            assert (await browser.post("/direct/eve/long", data=form)).is_redirect
            while await store.turns.unsettled(thread.id):
                await asyncio.sleep(0.1)
            if turn == 0:
                events = await store.history.read(thread.id, kinds=kinds(AgentEvent), raw=True)
                copies = [event.model_copy(update={"id": None, "key": None}) for event in events]
                for _ in range(EVENTS // len(copies)):
                    await store.history.append(*copies)

        for path in ("/runs", "/runs?text=nothing", "/compare", f"/runs/{run_id}", "/direct/eve/long", "/inspect/long"):
            samples = []
            for _ in range(SAMPLES):
                began = time.perf_counter()
                (await browser.get(path)).raise_for_status()
                samples.append(time.perf_counter() - began)
            report(path, samples, "target 0.2 s")


if __name__ == "__main__":
    with fresh_home():
        link = json.loads(outlast("up", "--detach", "--json"))["sign_in_url"]
        asyncio.run(main(link, json.loads(outlast("compare", "What is a lease?", "--json"))["run_id"]))
