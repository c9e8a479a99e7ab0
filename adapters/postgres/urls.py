"""Reads a Postgres URL as hosted providers print it."""

import ssl
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

# asyncpg would send these to the server as settings, which refuses them.
_NOT_FOR_ASYNCPG = ("channel_binding", "connect_timeout")


def connect_options(url: str) -> dict[str, Any]:
    """asyncpg has no channel binding. Checking the server's certificate keeps out the same impostor."""
    address, _, query = url.partition("?")
    given = dict(parse_qsl(query))
    kept = {name: value for name, value in given.items() if name not in _NOT_FOR_ASYNCPG}
    options: dict[str, Any] = {}
    if given.get("channel_binding") == "require" or given.get("sslrootcert") == "system":
        if kept.get("sslrootcert", "system") == "system":
            kept.pop("sslrootcert", None)
            options["ssl"] = ssl.create_default_context()
        kept["sslmode"] = "verify-full"
    return {**options, "dsn": f"{address}?{urlencode(kept, quote_via=quote)}"}
