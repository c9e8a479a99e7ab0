"""The one place that builds HTTP clients, and that turns their failures into ours."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from domain.agents import Endpoint
from domain.errors import BadReply, Conflict, NotFound, Unavailable, UsageError
from domain.text import load_agent_json, shorten

# Longer than any framework's heartbeat, so a silent stream is a dead one.
_TIMEOUT = httpx.Timeout(45, connect=5)
# Shorter than the 5 s after which Node drops an idle connection under our next request.
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=4)


class Service:
    """A server that takes a bearer token."""

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name = name
        self._client = httpx.AsyncClient(
            base_url=endpoint.url,
            headers={"authorization": f"Bearer {endpoint.token}"},
            # httpx's own pool spends more time than the calls do, once many are open. Loading the
            # certificates is slow too, and of no use without TLS.
            transport=AiohttpTransport(limits=_LIMITS, verify=endpoint.url.startswith("https")),
            timeout=_TIMEOUT,
        )

    async def json(self, method: str, path: str, **options: Any) -> Any:
        async with self.stream(method, path, **options) as response:
            await response.aread()
            return load_agent_json(response.text)

    @asynccontextmanager
    async def stream(self, method: str, path: str, **options: Any) -> AsyncIterator[httpx.Response]:
        with self.translating():
            async with self._client.stream(method, path, **options) as response:
                if not response.is_success:
                    await response.aread()
                    raise self._refusal(response)
                yield response

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Code that picks a reply apart runs in here, and need not check each field."""
        try:
            yield
        except (httpx.TransportError, aiohttp.ClientConnectionError, OSError) as error:
            where = self._client.base_url.netloc.decode()
            raise Unavailable(f"{self.name} does not answer at {where}. Is it running?") from error
        except (ValueError, LookupError, TypeError, AttributeError, aiohttp.ClientError) as error:
            raise BadReply(f"{self.name}'s reply is outside its protocol: {shorten(repr(error), 200)}") from error

    async def aclose(self) -> None:
        await self._client.aclose()

    def _refusal(self, response: httpx.Response) -> Exception:
        status = response.status_code
        if status in (401, 403):
            # The body is left out: some servers repeat the token in it.
            return UsageError(f"{self.name} refused our token ({status}). Give both sides the same one.")
        reason = response.text.replace("\0", "")
        with suppress(ValueError, LookupError, TypeError):
            reason = load_agent_json(reason)["error"]["message"]
        said = f"{self.name} answered {status}: {shorten(str(reason), 300)}"
        if status >= 500 or status in (408, 429):
            return Unavailable(said)
        return {404: NotFound, 409: Conflict}.get(status, UsageError)(said)


async def lines(response: httpx.Response) -> AsyncIterator[list[str]]:
    """The whole lines of each chunk. httpx's `aiter_lines` also splits at U+2028, which JSON leaves bare."""
    unfinished: list[str] = []
    async for chunk in response.aiter_text():
        unfinished.append(chunk)
        if "\n" in chunk:
            *whole, rest = "".join(unfinished).split("\n")
            unfinished = [rest]
            yield whole
