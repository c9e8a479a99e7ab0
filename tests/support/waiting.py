"""Tests wait for conditions, with a deadline that only a hang can reach."""

import asyncio
import inspect
import time

DEADLINE_S = 120


async def eventually(check):
    """Return the first true value of `check`, which may be async."""
    deadline = time.monotonic() + DEADLINE_S
    while True:
        value = check()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"Never came true: {inspect.getsource(check).strip()}"
        await asyncio.sleep(0.03)
