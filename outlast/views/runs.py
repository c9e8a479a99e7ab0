"""Prints a run of any kind, and gives its exit status."""

from rich.tree import Tree

from domain.compare import Comparison
from domain.crash.matrix import Matrix
from domain.fallback import FallbackResult
from domain.orchestrators import Node
from domain.runs import Run, RunStatus
from outlast.exits import Exit
from outlast.terminal import out, plain, print_json, print_line
from outlast.views.compare import print_comparison
from outlast.views.crash import print_matrix
from outlast.views.fallback import print_fallback

_EXITS: dict[RunStatus, Exit] = {"completed": Exit.PASSED, "failed": Exit.FAILED}


def summary(run: Run) -> dict[str, object]:
    return {
        "run_id": run.id,
        "kind": run.kind,
        "status": run.status,
        "orchestrator": run.execution.orchestrator,
        "title": run.title,
        "created_at": run.created_at.isoformat(),
        "workflow_id": run.execution.workflow_id,
    }


def print_run(run: Run, as_json: bool, *, interrupted: bool = False) -> Exit:
    if as_json:
        print_json(run.result or summary(run))
    elif run.result is None:
        print_line(f"Run {run.id} is unfinished: {run.title}")
        print_line(f"`outlast resume {run.id}` finishes it, and `outlast cancel {run.id}` stops it.")
    elif run.kind in ("crash", "swap"):
        print_matrix(Matrix.model_validate(run.result))
    elif run.kind == "fallback":
        print_fallback(FallbackResult.model_validate(run.result))
    else:
        print_comparison(Comparison.model_validate(run.result))
    return Exit.INTERRUPTED if interrupted else _EXITS.get(run.status, Exit.INCONCLUSIVE)


def print_tree(root: Node) -> None:
    def branch(node: Node) -> Tree:
        tree = Tree(plain(node.label), guide_style="dim")
        tree.children = list(map(branch, node.children))
        return tree

    out.print(branch(root))
