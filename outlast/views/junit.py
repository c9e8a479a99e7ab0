"""Results as JUnit XML, for a CI system to show. What is not known is an error: a skip would read as a pass."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from domain.crash.matrix import Matrix
from domain.suite.plan import CaseResult
from domain.suite.summary import SuiteResult, passed
from domain.suite.wording import conclusion, interval
from domain.text import visible
from domain.wording import explanation


def write_matrix(matrix: Matrix, file: Path) -> None:
    suite = Element("testsuite", name=f"outlast {matrix.request.kind}")
    for trial in matrix.trials:
        name = trial.scenario + (f" ({trial.repeat})" if matrix.request.trials > 1 else "")
        case = _case(suite, trial.subject, name, trial.duration_s or 0)
        if not matrix.is_as_it_should_be(trial):
            message = f"effect {trial.effect}, recovery {trial.recovery}, verdict {trial.verdict}"
            _wrong(
                case,
                "error" if trial.verdict == "unknown" else "failure",
                message,
                "\n".join(explanation(matrix, trial)),
            )
    _write(suite, matrix.unfinished, file)


def write_suite(result: SuiteResult, results: Sequence[CaseResult], file: Path) -> None:
    suite = Element("testsuite", name="outlast suite")
    for done in results:
        for side in done.sides:
            name = done.case + (f" ({done.repeat})" if result.request.repeats > 1 else "")
            case = _case(suite, side.agent, name, (side.total_ms or 0) / 1000)
            if (share := passed(side)) != 1:
                message = side.failure.message if side.failure else "A check failed." if side.text else side.outcome
                _wrong(case, "error" if share is None else "failure", message, f"{done.prompt}\n\n{side.text or ''}")
    for agent in result.summary.agents:
        if change := agent.against_baseline:
            case = _case(suite, agent.agent, "no regression against the baseline", 0)
            if agent.agent in result.regressed():
                said = f"The pass rate changed by {interval(change, '{:+.0%}')}."
                _wrong(case, "failure", said, conclusion(result))
    _write(suite, result.summary.planned - result.summary.done, file)


def _case(suite: Element, subject: str, name: str, seconds: float) -> Element:
    return SubElement(suite, "testcase", classname=subject, name=visible(name), time=str(seconds))


def _wrong(case: Element, kind: str, message: str, text: str = "") -> None:
    SubElement(case, kind, message=visible(message)).text = visible(text)


def _write(suite: Element, unfinished: int, file: Path) -> None:
    if unfinished > 0:
        _wrong(_case(suite, "outlast", "everything finished", 0), "error", f"{unfinished} did not finish.")
    for attribute, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        suite.set(attribute, str(len(suite.findall(path))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
