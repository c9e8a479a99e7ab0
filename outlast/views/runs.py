"""Prints a run of any kind, and gives its exit status."""

from rich.tree import Tree

from domain.crash.matrix import Matrix
from domain.orchestrators import Node
from domain.results import result_of
from domain.runs import Run, RunStatus
from domain.wording import caveats, conclusion
from outlast.exits import Exit
from outlast.terminal import out, plain, print_json, print_line
from outlast.views.crash import print_matrix
from outlast.views.sides import print_sides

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
    elif (result := result_of(run)) is None:
        print_line(f"Run {run.id} is unfinished: {run.title}")
        print_line(f"`outlast resume {run.id}` finishes it, and `outlast cancel {run.id}` stops it.")
    else:
        print_matrix(result) if isinstance(result, Matrix) else print_sides(result)
        for caveat in caveats(result):
            print_line(caveat)
        print_line(conclusion(result), "bold")
    return Exit.INTERRUPTED if interrupted else _EXITS.get(run.status, Exit.INCONCLUSIVE)


def print_tree(root: Node) -> None:
    def branch(node: Node) -> Tree:
        tree = Tree(plain(node.label), guide_style="dim")
        tree.children = list(map(branch, node.children))
        return tree

    out.print(branch(root))
