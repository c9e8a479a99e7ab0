"""Fills `{{column}}` placeholders by plain substitution."""

import re
from collections.abc import Mapping

from adapters.cases.entry import as_text, field_name
from domain.base import Json
from domain.errors import UsageError
from domain.text import shorten

_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")
_TAG = re.compile(r"\{%.*%\}", re.DOTALL)


def columns_of(template: str) -> frozenset[str]:
    if _TAG.search(template):
        raise UsageError("The template has a {% tag %}, but only {{column}} is filled in. Take it out of --template.")
    if not (names := frozenset(field_name(name) for name in _PLACEHOLDER.findall(template))):
        raise UsageError(
            "The template has no placeholder, so every prompt would be the same. "
            'Name a column in it, as in --template "Translate: {{text}}".'
        )
    return names


def fill(template: str, fields: Mapping[str, Json]) -> str:
    def value(found: re.Match[str]) -> str:
        if (name := field_name(found[1])) not in fields:
            raise UsageError(
                f"The placeholder {shorten(found[0], 60)} names no column. "
                f"Use one of {shorten(', '.join(fields), 200)}."
            )
        return as_text(fields[name])

    return _PLACEHOLDER.sub(value, template)
