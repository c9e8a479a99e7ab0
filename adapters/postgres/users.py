"""Users and their credentials. Only a credential's hash is stored."""

import hashlib
import re
import secrets

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert

from adapters.postgres.database import Database
from adapters.postgres.tables import users
from domain.base import now
from domain.conversation import OWNER
from domain.errors import Conflict, NotFound, UsageError


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, name: str) -> str:
        """Returns the credential, which cannot be read again. A revoked user gets their threads back."""
        token = f"outlast_{secrets.token_urlsafe(32)}"
        add = insert(users).values(name=_checked(name), token_hash=token_hash(token), created_at=now())
        renew = add.on_conflict_do_update(
            index_elements=["name"], set_={"token_hash": token_hash(token)}, where=users.c.token_hash.is_(None)
        )
        if not (await self._database.execute(renew)).rowcount:
            raise Conflict(f"{name} has a credential. To replace it, first run `outlast users revoke {name}`.")
        return token

    async def revoke(self, name: str) -> None:
        change = update(users).where(users.c.name == _checked(name)).values(token_hash=None)
        if not (await self._database.execute(change)).rowcount:
            raise NotFound(f"There is no user {name}. `outlast users list` shows them.")

    async def active(self) -> dict[str, bool]:
        found = await self._database.execute(select(users).order_by(users.c.name))
        return {user.name: user.token_hash is not None for user in found}

    async def holder_of(self, token: str) -> str | None:
        found = await self._database.execute(select(users.c.name).where(users.c.token_hash == token_hash(token)))
        return found.scalar()


def token_hash(token: str) -> str:
    """A fast hash is enough for 256 random bits. Slow ones are for passwords, which can be guessed."""
    return hashlib.sha256(token.encode()).hexdigest()


def _checked(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@+-]{0,99}", name):
        raise UsageError("A user's name is up to 100 letters, digits and the signs _ . @ + -")
    if name.lower() == OWNER:
        raise UsageError(f"{OWNER} is whoever runs the stack; its credential is in credentials.json in OUTLAST_HOME.")
    return name.lower()
