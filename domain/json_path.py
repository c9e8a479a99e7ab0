"""A place in a JSON value, written with dots: `choices.0.message.content`."""

import re

from domain.base import Json


def at_path(value: Json, path: str) -> Json:
    """None if there is nothing there. JSONPath's `$.choices[0]` is read the same way."""
    try:
        for step in re.findall(r"[^$.\[\]]+", path):
            value = value[int(step)] if isinstance(value, list) else value[step]
    except (LookupError, TypeError, ValueError):
        return None
    return value
