"""Turns a case file into cases, or says why it cannot."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from adapters.cases.delimited import read_delimited
from adapters.cases.entry import Entry, fault
from adapters.cases.fields import make_case
from adapters.cases.json_file import load_json, read_json_lines
from adapters.cases.listing import read_list, read_prompts
from adapters.cases.squad import is_squad, read_squad
from adapters.cases.template import columns_of
from adapters.text_files import decode
from domain.corpus import Document
from domain.errors import UsageError
from domain.suite.cases import MAX_CASES, Case
from domain.text import visible

EXTENSIONS = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".txt")
MAX_BYTES = 100_000_000
_PLACES_SHOWN = 10


@dataclass(frozen=True)
class CaseFile:
    cases: list[Case]
    documents: list[Document]
    dropped_checks: list[str]


def read_cases(file: Path, template: str | None = None, *, drop_unsupported_checks: bool = False) -> CaseFile:
    placeholders = frozenset[str]() if template is None else columns_of(template)
    try:
        entries, documents = _entries(_contents(file), file.suffix.lower(), placeholders)
        cases, unsupported = _cases(entries, template)
        if unsupported and not drop_unsupported_checks:
            raise _refusal(unsupported)
    except UsageError as problem:
        # The message quotes the file, which may hold anything.
        raise UsageError(visible(f"{file}: {problem}")) from None
    return CaseFile(cases, documents, sorted(unsupported))


def _contents(file: Path) -> bytes:
    try:
        if not file.exists():
            raise UsageError("The case file does not exist. Check the path.")
        # A pipe would block for ever.
        if not file.is_file():
            raise UsageError("It is not a file. Give the file that holds your cases.")
        if file.suffix.lower() not in EXTENSIONS:
            raise UsageError(f"Its name does not tell a known format. Save it as one of {', '.join(EXTENSIONS)}.")
        if file.stat().st_size > MAX_BYTES:
            raise UsageError(f"It is over the limit of {MAX_BYTES // 1_000_000} MB. Split it.")
        return file.read_bytes()
    except OSError as error:
        raise UsageError(f"It cannot be read: {error.strerror}. Check the path and its permissions.") from None


def _entries(data: bytes, extension: str, placeholders: frozenset[str]) -> tuple[Iterable[Entry], list[Document]]:
    # The Excel and YAML libraries are imported late, so that only their own files wait for them.
    if extension == ".xlsx":
        from adapters.cases.workbook import read_workbook

        return read_workbook(data, placeholders), []
    text = decode(data, "It")
    if extension in (".yaml", ".yml"):
        from adapters.cases.yaml_file import load_yaml

        return read_list(load_yaml(text)), []
    if extension == ".json":
        parsed = load_json(text)
        return read_squad(parsed) if is_squad(parsed) else (read_list(parsed), [])
    if extension in (".jsonl", ".ndjson"):
        return read_json_lines(text), []
    if extension == ".txt":
        return read_prompts(text), []
    return read_delimited(text, placeholders), []


def _cases(entries: Iterable[Entry], template: str | None) -> tuple[list[Case], dict[str, list[str]]]:
    """The cases, and the places of each type of check that we lack."""
    cases = []
    places: dict[str, str] = {}
    unsupported: dict[str, list[str]] = {}
    for position, (place, fields) in enumerate(entries, 1):
        if position > MAX_CASES:
            raise fault(place, f"The file is over the limit of {MAX_CASES:,} cases. Split it.")
        try:
            case, lacking = make_case(fields, position, template)
        except UsageError as problem:
            raise fault(place, problem) from None
        if case.id in places:
            raise fault(place, f'The id "{case.id}" is also that of {places[case.id]}. Give each case its own id.')
        places[case.id] = place
        cases.append(case)
        for kind in dict.fromkeys(lacking):
            unsupported.setdefault(kind, []).append(place)
    if not cases:
        raise UsageError("It holds no cases. Add at least one prompt.")
    return cases, unsupported


def _refusal(unsupported: dict[str, list[str]]) -> UsageError:
    lines = ["It has checks that Outlast cannot run:"]
    for kind, places in sorted(unsupported.items()):
        more = f" and {len(places) - _PLACES_SHOWN:,} more" if len(places) > _PLACES_SHOWN else ""
        lines.append(f"  {kind} in {', '.join(places[:_PLACES_SHOWN])}{more}")
    return UsageError("\n".join([*lines, "Replace them, or run without them by passing --drop-unsupported-checks."]))
