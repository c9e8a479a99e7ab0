"""Checks the parts that a variable has replaced. Each client is imported only if it is needed."""

from contextlib import aclosing

from deploy.runtimes import RUNTIMES
from deploy.settings import REPLACED_BY
from domain.agents import Endpoint
from domain.errors import OutlastError, UsageError


async def check_replacement(part: str, address: str, token: str = "") -> None:
    try:
        if part == "postgres":
            from adapters.postgres.store import open_store

            async with open_store(address):
                pass
        elif part == "temporal":
            from adapters.temporal.client import Temporal

            await Temporal.connect(address)
        elif part == "smithers":
            from adapters.smithers.gateway import Gateway

            async with aclosing(Gateway(Endpoint(url=address, token=token))) as gateway:
                await gateway.check()
        else:
            async with aclosing(RUNTIMES[part].connect(Endpoint(url=address, token=token))) as agent:
                await agent.preflight()
    except OutlastError as error:
        raise UsageError(f"{error} Check {REPLACED_BY[part]}, or unset it to use the embedded {part}.") from None
