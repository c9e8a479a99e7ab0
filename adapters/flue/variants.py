"""Flue with one thing changed. Each runs the same build of the same app."""

from dataclasses import replace

from adapters.flue.runtime import FLUE

FLUE_VARIANTS = (
    # After a crash, Flue itself runs an unfinished tool again.
    replace(FLUE, name="flue+durable", preferred_port=None),
    replace(FLUE, name="flue+mcp", preferred_port=None),
)
