"""A comparison, side by side."""

from collections.abc import Callable, Sequence

from domain.compare import Comparison
from domain.conditions import SCRIPTED
from domain.sides import Side
from domain.text import shorten
from outlast.terminal import out, print_line, table

_ROWS: dict[str, Callable[[Side], object]] = {
    "Version": lambda side: side.version,
    "Model": lambda side: side.model,
    "Outcome": lambda side: f"{side.outcome}, after an outage" if side.interrupted else side.outcome,
    "First token": lambda side: _number(side.first_token_ms, " ms"),
    "Total time": lambda side: _number(side.total_ms, " ms"),
    "Model calls": lambda side: _with_part(side.model_calls, side.subagent_model_calls, "by the subagent"),
    "Tool calls": lambda side: _with_part(side.tool_calls, side.framework_tool_calls, "more of its own"),
    "Tokens in": lambda side: _number(side.input_tokens),
    "Tokens out": lambda side: _number(side.output_tokens),
    "Cost": lambda side: None if side.cost_usd is None else f"${side.cost_usd:.4f}",
    "Reply": lambda side: side.failure.message if side.failure else side.text,
}


def print_sides(prompt: str, sides: Sequence[Side]) -> None:
    print_line(shorten(prompt, 500), "bold")
    print_line()
    rows = [[label, *map(cell, sides)] for label, cell in _ROWS.items()]
    made = table(["", *(side.agent for side in sides)], rows)
    made.columns[0].no_wrap = True
    out.print(made)
    print_line()
    if any(side.interrupted for side in sides):
        print_line("A turn that went through an outage has no times, and its counts include what was repeated.")


def print_comparison(comparison: Comparison) -> None:
    print_sides(comparison.prompt, comparison.sides)
    review = comparison.review
    print_line(f"Preferred in this run: {review.winner or 'neither'}. {review.reason} ({review.reviewer}, blind)")
    if any(side.model == SCRIPTED for side in comparison.sides):
        print_line("The model was scripted, so this measures the frameworks. Answer quality was not compared.")


def _number(value: int | None, unit: str = "") -> str | None:
    return None if value is None else f"{value:,}{unit}"


def _with_part(whole: int | None, part: int | None, what: str) -> str | None:
    return f"{whole} ({part} {what})" if part else _number(whole)
