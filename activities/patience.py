"""Waits out a short outage."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from domain.errors import Unavailable

T = TypeVar("T")

PAUSE_S = 0.1


async def patiently(call: Callable[[], Awaitable[T]], patience_s: float) -> T:
    """Only for calls that are safe to repeat: one that was not answered may still have happened."""
    deadline = time.monotonic() + patience_s
    while True:
        try:
            return await call()
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(PAUSE_S)
