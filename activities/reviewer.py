"""Reviews each pair of sides blind, by a model if the run has one to judge with, and otherwise by rules."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import combinations

from adapters.models.provider import Providers
from adapters.postgres.corpora import Corpora
from domain import judge
from domain.conditions import Conditions
from domain.config import ModelSettings
from domain.errors import OutlastError
from domain.review import Judged, Review, cited_sources, judge_by_rules, of_all_pairs, review_blind, without_a_judge
from domain.sides import Side


class Reviewer:
    def __init__(self, corpora: Corpora, providers: Providers) -> None:
        self._corpora = corpora
        self._providers = providers

    async def review(self, seed: str, conditions: Conditions, turns: Sequence[str], sides: Sequence[Side]) -> Review:
        reviews = [await self._of_pair(seed, conditions, turns, pair) for pair in combinations(sides, 2)]
        return of_all_pairs([side.agent for side in sides], reviews)

    async def _of_pair(
        self, seed: str, conditions: Conditions, turns: Sequence[str], sides: tuple[Side, Side]
    ) -> Review:
        if decided := without_a_judge(sides):
            return decided
        first, second = sides
        if model := conditions.judge:
            calls = await asyncio.gather(self._ask(model, turns, first, second), self._ask(model, turns, second, first))
            return judge.review_of(model.id, sides, *calls)
        sources = cited_sources(first.text or "") | cited_sources(second.text or "")
        cited = await self._corpora.documents(conditions.corpus_id, sources) if sources else []
        return review_blind(seed, sides, partial(judge_by_rules, {document.name: document.text for document in cited}))

    async def _ask(self, model: ModelSettings, turns: Sequence[str], a: Side, b: Side) -> Judged:
        try:
            completion, _ = await self._providers.complete(model, judge.question(turns, a, b))
        except OutlastError as error:
            return Judged(error=str(error))
        return Judged(
            verdict=judge.read_verdict(completion.text),
            reply=completion.text,
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
            cost_usd=completion.cost_usd,
        )
