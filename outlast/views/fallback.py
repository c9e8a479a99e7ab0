"""A fallback run."""

from domain.fallback import FallbackResult
from outlast.terminal import print_line
from outlast.views.compare import print_sides


def print_fallback(result: FallbackResult) -> None:
    print_sides(result.prompt, result.sides)
    print_line(f"Answered by: {result.answered_by or 'nobody'}. {result.first.reason}")
    for side in result.sides:
        if side.proposal_checksum:
            print_line(f"To decide on the proposal: outlast chat {side.agent} --thread {side.thread_id}")
