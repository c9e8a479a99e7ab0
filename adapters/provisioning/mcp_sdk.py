"""The MCP SDK. Only one variant needs its 21 MB, so it goes into the cache on first use."""

import os
import shutil
import sys
from importlib import import_module
from importlib.util import find_spec

from adapters.processes.child import Command, run_to_end
from adapters.provisioning.apps import App
from adapters.provisioning.once import fill_once, is_complete
from adapters.provisioning.tools import Tools

_VERSION = "2.4.1"


class McpSdk:
    def __init__(self, tools: Tools) -> None:
        self._cache = tools.cache
        self._folder = tools.cache / f"mcp-{_VERSION}-{sys.implementation.cache_tag}"

    @property
    def installed(self) -> bool:
        return is_complete(self._folder) or find_spec("mcp") is not None

    async def install(self) -> None:
        async def fill(lock: int) -> None:
            # An environment that uv made has no pip.
            uv = shutil.which("uv")
            pip = [uv, "pip", "install", "--python", sys.executable] if uv else [sys.executable, "-m", "pip", "install"]
            env = {**os.environ, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
            command = Command([*pip, f"--target={self._folder}", f"mcp=={_VERSION}"], self._cache, env, [lock])
            await run_to_end("The install of the MCP SDK", command, self._cache / "logs" / "mcp.log")

        if not self.installed:
            await fill_once(self._folder, fill)

    def load(self) -> None:
        """Last on the path, so that the packages which it shares with Outlast stay Outlast's."""
        if is_complete(self._folder) and str(self._folder) not in sys.path:
            sys.path.append(str(self._folder))
        import_module("mcp.server.streamable_http_manager")


class AppOverMcp(App):
    @property
    def installed(self) -> bool:
        return super().installed and McpSdk(self.tools).installed

    async def install(self) -> None:
        await super().install()
        await McpSdk(self.tools).install()
