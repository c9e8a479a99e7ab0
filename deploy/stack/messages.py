"""What a command and the supervisor say to each other: one line of JSON each way."""

from typing import Literal

from domain.agents import Endpoint
from domain.base import Value


class Wiring(Value):
    """Where every part is, embedded or not. It holds secrets."""

    database_url: str
    temporal_address: str
    temporal_ui_url: str | None
    api_url: str
    agents: dict[str, Endpoint]
    smithers: Endpoint
    owner_token: str
    # The names of the variables that the stack was started with. A deployment's are not known.
    variables: frozenset[str] | None = frozenset()
    # New for each start of the stack. What `up` configures is stored under it, and so lasts no longer.
    boot_id: str = "none"

    def for_smithers(self) -> Endpoint:
        """How Smithers calls the steps."""
        return Endpoint(url=self.api_url, token=self.smithers.token)


class ServiceStatus(Value):
    name: str
    url: str | None = None
    pid: int | None = None
    healthy: bool = False


class Order(Value):
    """`use` starts parts, and holds the stack for as long as the connection lasts; `keep` holds it until `down`."""

    action: Literal["use", "keep", "status", "down"]
    parts: tuple[str, ...] = ()
    replacements: dict[str, str] = {}


class Answer(Value):
    error: str | None = None
    wiring: Wiring | None = None
    services: tuple[ServiceStatus, ...] = ()
    replacements: dict[str, str] = {}
