"""A case as a file holds it, whatever the format, and the rules that all formats share."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from domain.base import Json
from domain.errors import UsageError
from domain.text import shorten, trimmed

MAX_DEPTH = 32
TOO_DEEP = f"Values are nested more than {MAX_DEPTH} deep. Flatten them."

# JSON can spell these as escapes, but Postgres cannot hold them.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Entry(NamedTuple):
    place: str
    fields: dict[str, Json]


def field_name(written: str) -> str:
    return trimmed(written).lower()


def fault(place: str, problem: object) -> UsageError:
    return UsageError(f"{place[0].upper()}{place[1:]}: {problem}")


def unique(pairs: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """Parsers keep the last of two equal keys, which would lose a prompt or a check unseen."""
    found: dict[str, Json] = {}
    for key, value in pairs:
        if key in found:
            raise UsageError(f'The name "{shorten(key, 60)}" is used twice. Rename or remove one.')
        found[key] = value
    return found


def as_text(value: Json) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def check_storable(value: Json, depth: int = 0) -> None:
    if isinstance(value, str):
        if found := _UNSTORABLE.search(value):
            raise UsageError(f"The character U+{ord(found[0]):04X} is not valid text. Remove it.")
    elif isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise UsageError(TOO_DEEP)
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            check_storable(item, depth + 1)
