"""How a list is read a page at a time."""

from pydantic import Field

from domain.base import Value
from domain.text import Id


class Page(Value):
    limit: int = Field(default=50, ge=1, le=500)
    before: Id | None = Field(default=None, description="The id of the last item of the page before.")
