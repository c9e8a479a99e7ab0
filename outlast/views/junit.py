"""Results as JUnit XML, for a CI system to show."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from domain.crash.matrix import Matrix
from domain.wording import explanation
from outlast.terminal import plain


def write_matrix(matrix: Matrix, file: Path) -> None:
    """An unknown verdict, or a trial that never ran, is an error: a skip would read as a pass."""
    suite = Element("testsuite", name=f"outlast {matrix.request.kind}")
    for trial in matrix.trials:
        name = trial.scenario + (f" ({trial.repeat})" if matrix.request.trials > 1 else "")
        case = SubElement(suite, "testcase", classname=trial.subject, name=name, time=str(trial.duration_s or 0))
        if not matrix.is_as_it_should_be(trial):
            message = f"effect {trial.effect}, recovery {trial.recovery}, verdict {trial.verdict}"
            wrong = SubElement(case, "error" if trial.verdict == "unknown" else "failure", message=message)
            wrong.text = plain("\n".join(explanation(matrix, trial))).plain
    if (missing := matrix.planned - len(matrix.trials)) > 0:
        case = SubElement(suite, "testcase", classname="outlast", name="every trial finished")
        SubElement(case, "error", message=f"{missing} trials did not finish.")
    for attribute, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        suite.set(attribute, str(len(suite.findall(path))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
