"""The suite benchmark's job on Inspect AI, with bare posts. It is too large to depend on, so uv supplies it."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import aiohttp
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver

_URL, _CASES, _CONCURRENCY = sys.argv[1:]
_clients: list[aiohttp.ClientSession] = []


async def _post(path: str, body: object) -> Any:
    if not _clients:
        _clients.append(aiohttp.ClientSession(_URL))
    async with _clients[0].post(path, json=body) as response:
        return await response.json()


def ask_both() -> Any:
    async def solve(state: Any, _generate: Any) -> Any:
        replies = await asyncio.gather(*(_post(f"/{agent}", {"prompt": state.input_text}) for agent in "ab"))
        state.metadata["answers"] = [reply["output"] for reply in replies]
        return state

    return solve


def both_orders() -> Any:
    async def judge(prompt: str, a: str, b: str) -> Any:
        messages = [{"role": "user", "content": json.dumps({"user": prompt, "A": a, "B": b})}]
        reply = await _post("/v1/chat/completions", {"model": "judge", "messages": messages})
        return json.loads(reply["choices"][0]["message"]["content"])["winner"]

    async def score(state: Any, _target: Any) -> Any:
        a, b = state.metadata["answers"]
        verdicts = await asyncio.gather(judge(state.input_text, a, b), judge(state.input_text, b, a))
        return Score(value=list(verdicts) == ["A", "B"])

    return score


if __name__ == "__main__":
    samples = [Sample(prompt) for prompt in Path(_CASES).read_text().splitlines()]
    task = Task(samples, solver=solver(ask_both)(), scorer=scorer(metrics=[mean()])(both_orders)())
    with tempfile.TemporaryDirectory() as logs:
        options = {"display": "none", "log_realtime": False, "log_dir": logs, "max_samples": int(_CONCURRENCY)}
        sys.exit(eval(task, model=None, **options)[0].status != "success")
