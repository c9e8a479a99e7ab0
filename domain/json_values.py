"""Reads a place in a JSON value, and fills a JSON template."""

import re
from collections.abc import Mapping

from domain.base import Json


def at_path(value: Json, path: str) -> Json:
    """A path has dots, as in `choices.0.message`, or is JSONPath's `$.choices[0]`. None if nothing is there."""
    try:
        for step in re.findall(r"[^$.\[\]]+", path):
            value = value[int(step)] if isinstance(value, list) else value[step]
    except (LookupError, TypeError, ValueError):
        return None
    return value


def filled(template: Json, values: Mapping[str, str]) -> Json:
    """With each `{name}` in its strings replaced, once: a value that holds braces stays as it is."""
    if isinstance(template, str):
        return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)
    if isinstance(template, dict):
        return {key: filled(value, values) for key, value in template.items()}
    return [filled(value, values) for value in template] if isinstance(template, list) else template
