"""What a suite's results come to. Repeats of a case, and cases of a group, count as one observation."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from itertools import combinations
from statistics import fmean, variance

from pydantic import Field

from domain.base import Value
from domain.rates import Estimate, mean_of, paired_difference, rate_of, sample_to_settle
from domain.review import beats_all
from domain.runs import RunStatus
from domain.sides import Side
from domain.suite.plan import CaseResult, SuitePlan, SuiteRequest

Reading = Callable[[CaseResult], float | None]


class AgentSummary(Value):
    agent: str
    version: str | None
    failed: int = Field(description="Its own failures. A provider's outage is not one.")
    first_failure: str | None
    checks_failed: int
    pass_rate: Estimate | None = Field(description="It answered, and every check held.")
    pass_k: Estimate | None = Field(description="It passed in every one of a case's repeats.")
    total_ms: Estimate | None
    tokens: Estimate | None
    cost_usd: Estimate | None
    against_baseline: Estimate | None = Field(description="The change in its pass rate, on the cases in both runs.")


class PairSummary(Value):
    agents: tuple[str, str]
    winner: str | None = Field(description="Named only when the interval excludes zero.")
    preference: Estimate | None = Field(description="From 1 (always the first agent) to -1 (always the second).")
    wins: dict[str, int]
    ties: int
    between_repeats_sd: float | None = Field(description="How much the preference varies within one case.")
    more_cases_to_settle: int | None


class Summary(Value):
    cases: int
    planned: int
    done: int
    checked: int = Field(description="Those in which a reply was checked. In the rest, any answer is a pass.")
    winner: str | None = Field(description="The agent that is the winner of each of its pairs.")
    pairs: tuple[PairSummary, ...]
    unscored: int
    unscored_reason: str | None
    flip_rate: float | None
    agents: tuple[AgentSummary, ...]
    repeated_calls: tuple[str, ...]
    cost_usd: float | None


class SuiteResult(Value):
    run_id: str
    request: SuiteRequest
    model: str | None
    reviewer: str
    summary: Summary

    def is_over_budget(self) -> bool:
        cap, summary = self.request.max_cost_usd, self.summary
        return cap is not None and summary.done < summary.planned and (summary.cost_usd or 0) >= cap

    def regressed(self) -> list[str]:
        """Those whose pass rate fell significantly, or who lost to the agent that is the baseline."""
        base = self.request.baseline_agent
        beaten = {agent for pair in self.summary.pairs if base and pair.winner == base for agent in pair.agents}
        return [
            agent.agent
            for agent in self.summary.agents
            if (agent.against_baseline and agent.against_baseline.sign() < 0) or agent.agent in beaten - {base}
        ]

    def status(self) -> RunStatus:
        """With a baseline, checks that fail are expected, and only a significant regression is not."""
        for agent in self.summary.agents:
            change = agent.against_baseline
            is_excused = change or agent.agent == self.request.baseline_agent
            if agent.failed or agent.agent in self.regressed() or (agent.checks_failed and not is_excused):
                return "failed"
        summary = self.summary
        return "inconclusive" if summary.done < summary.planned or summary.unscored > summary.done / 2 else "completed"


def passed(side: Side) -> float | None:
    if side.outcome == "cancelled" or (side.failure and side.failure.kind == "model_unavailable"):
        return None
    return float(side.outcome == "completed" and side.checks_passed is not False)


def pass_rates(results: Sequence[CaseResult]) -> dict[str, dict[str, float]]:
    agents = [side.agent for side in results[0].sides] if results else []
    return {
        agent: {str(case): fmean(seen) for case, seen in _gather(results, _of_side(at, passed), _case).items()}
        for at, agent in enumerate(agents)
    }


def summarise(plan: SuitePlan, request: SuiteRequest, results: Sequence[CaseResult]) -> Summary:
    named = list(combinations(request.agents, 2))
    pairs = [_summarise_pair(agents, at, len(named), results) for at, agents in enumerate(named)]
    reviews = [review for result in results for review in result.review.each_pair()]
    flips = [review.flipped for review in reviews if review.flipped is not None]
    paid = [result.cost_usd for result in results if result.cost_usd is not None]
    return Summary(
        cases=len(set(map(_case, results))),
        planned=request.units(plan),
        done=len(results),
        checked=sum(any(side.checks_passed is not None for side in result.sides) for result in results),
        winner=beats_all(request.agents, (pair.winner for pair in pairs)),
        pairs=tuple(pairs),
        unscored=sum(not result.review.scored for result in results),
        unscored_reason=next((result.review.reason for result in results if not result.review.scored), None),
        flip_rate=fmean(flips) if flips else None,
        agents=tuple(_summarise_agent(plan, request, results, at) for at in range(len(request.agents))),
        repeated_calls=tuple(f"case {r.case} ({r.repeat}): {call}" for r in results for call in r.repeated),
        cost_usd=sum(paid) if paid else None,
    )


def _summarise_pair(agents: tuple[str, str], at: int, of: int, results: Sequence[CaseResult]) -> PairSummary:
    first, second = agents
    scored = [result for result in results if result.review.each_pair()[at].scored]
    wins = Counter(result.review.each_pair()[at].winner for result in scored)

    def preferred(result: CaseResult) -> float:
        winner = result.review.each_pair()[at].winner
        return (winner == first) - (winner == second)

    differences = _cluster_means(scored, preferred)
    preference = paired_difference(differences, of) if differences else None
    winner = {1: first, -1: second}.get(preference.sign()) if preference else None
    needed = sample_to_settle(differences, of) if differences and not winner else None
    by_case = _gather(scored, preferred, _case)
    within = [variance(repeats) for repeats in by_case.values() if len(repeats) > 1]
    return PairSummary(
        agents=agents,
        winner=winner,
        preference=preference,
        wins={first: wins[first], second: wins[second]},
        ties=wins[None],
        between_repeats_sd=fmean(within) ** 0.5 if within else None,
        more_cases_to_settle=needed and max(1, round((needed - len(differences)) * len(by_case) / len(differences))),
    )


def _summarise_agent(plan: SuitePlan, request: SuiteRequest, results: Sequence[CaseResult], at: int) -> AgentSummary:
    sides = [result.sides[at] for result in results]
    by_case = _gather(results, _of_side(at, passed), _case)
    before = plan.baseline.get(request.agents[at], {})
    if request.baseline_agent not in (None, request.agents[at]):
        before = pass_rates(results).get(request.baseline_agent or "", {})

    gated = len(request.agents) - 1 if request.baseline_agent else 1

    def estimate(how: Callable[[Sequence[float]], Estimate], reading: Reading) -> Estimate | None:
        return how(means) if (means := _cluster_means(results, reading)) else None

    def when_completed(measure: Callable[[Side], float | None]) -> Estimate | None:
        return estimate(mean_of, _of_side(at, lambda side: measure(side) if side.outcome == "completed" else None))

    def always_passed(result: CaseResult) -> float | None:
        return min(seen) if len(seen := by_case.get(result.case, [])) == request.repeats else None

    def change(result: CaseResult) -> float | None:
        return (
            fmean(by_case[result.case]) - before[result.case]
            if result.case in before and result.case in by_case
            else None
        )

    return AgentSummary(
        agent=request.agents[at],
        version=next((side.version for side in sides if side.version), None),
        failed=sum(side.outcome == "failed" and passed(side) == 0 for side in sides),
        first_failure=next((side.failure.message for side in sides if side.failure), None),
        checks_failed=sum(side.checks_passed is False for side in sides),
        pass_rate=estimate(rate_of, _of_side(at, passed)),
        pass_k=estimate(rate_of, always_passed) if request.repeats > 1 else None,
        total_ms=when_completed(lambda side: side.total_ms),
        tokens=when_completed(lambda side: side.input_tokens and side.input_tokens + (side.output_tokens or 0)),
        cost_usd=when_completed(lambda side: side.cost_usd),
        against_baseline=estimate(partial(paired_difference, comparisons=gated), change) if before else None,
    )


def _case(result: CaseResult) -> Hashable:
    return result.case


def _of_side(at: int, measure: Callable[[Side], float | None]) -> Reading:
    return lambda result: measure(result.sides[at])


def _gather(
    results: Iterable[CaseResult], reading: Reading, key: Callable[[CaseResult], Hashable]
) -> dict[Hashable, list[float]]:
    gathered = defaultdict(list)
    for result in results:
        if (value := reading(result)) is not None:
            gathered[key(result)].append(value)
    return dict(gathered)


def _cluster_means(results: Iterable[CaseResult], reading: Reading) -> list[float]:
    return [fmean(values) for values in _gather(results, reading, lambda r: r.group or (r.case,)).values()]
