"""The suite benchmark's job on pydantic-evals, as fast as we could make it: both agents at once, both
orders of the judge at once, plain POSTs on one pool, and no model SDK. It stores nothing.
"""

import asyncio
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import httpx2
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext

Answers = tuple[str, str]
_URL, _CASES, _CONCURRENCY = sys.argv[1:]
_client = httpx2.AsyncClient(base_url=_URL, trust_env=False)


async def _ask(agent: str, prompt: str) -> str:
    return str((await _client.post(f"/{agent}", json={"prompt": prompt})).json()["output"])


async def _ask_both(prompt: str) -> Answers:
    return await asyncio.gather(_ask("a", prompt), _ask("b", prompt))


async def _judge(prompt: str, a: str, b: str) -> str:
    messages = [{"role": "user", "content": json.dumps({"user": prompt, "A": a, "B": b})}]
    reply = (await _client.post("/v1/chat/completions", json={"model": "judge", "messages": messages})).json()
    return str(json.loads(reply["choices"][0]["message"]["content"])["winner"])


@dataclass
class BothOrders(Evaluator[str, Answers, None]):
    async def evaluate(self, ctx: EvaluatorContext[str, Answers, None]) -> bool:
        a, b = ctx.output
        return tuple(await asyncio.gather(_judge(ctx.inputs, a, b), _judge(ctx.inputs, b, a))) == ("A", "B")


if __name__ == "__main__":
    cases = [Case[str, Answers, None](inputs=prompt) for prompt in Path(_CASES).read_text().splitlines()]
    dataset = Dataset(name="suite", cases=cases, evaluators=[BothOrders()])
    print(dataset.evaluate_sync(_ask_both, max_concurrency=int(_CONCURRENCY), progress=False).averages())
