"""`outlast.toml`. It names secrets only by their variables, so it can be stored with a run."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from domain.base import Json, Request

SCRIPTED = "scripted"


def _check_url(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[^\s?#]*)?", url):
        raise ValueError("A URL must look like http://HOST:PORT/PATH, with no password or query: name a variable.")
    return url


Url = Annotated[str, AfterValidator(_check_url)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,99}$")]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]


class ModelSettings(Request):
    """What the gateway applies to every model call, whatever the framework asked for."""

    id: str = SCRIPTED
    base_url: Url | None = None
    api_key_env: Variable | None = None
    temperature: float | None = Field(default=None, description="Left out: the model's own, which all models take.")
    max_output_tokens: int = Field(default=4096, ge=1)
    requests_per_minute: float | None = Field(default=None, gt=0)
    extra: dict[str, Json] = Field(default={}, description="More fields for each request's body.")

    @model_validator(mode="after")
    def _is_whole(self) -> "ModelSettings":
        if (self.base_url is None) != (self.id == SCRIPTED):
            raise ValueError("A model needs both `base_url` and `id`. Leave out both for the scripted one.")
        return self


class AgentConfig(Request):
    protocol: Literal["http"]
    url: Url
    token_env: Variable | None = None
    body: dict[str, Json] = Field(default={"prompt": "{prompt}", "session": "{session}"})
    reply_path: str = "output"


class Config(Request):
    model: ModelSettings | None = None
    judge: ModelSettings | None = None
    agents: dict[Name, AgentConfig] = {}


# Each one's OpenAI-compatible endpoint, and the variables that may hold its key.
PROVIDERS = {
    "openai": ("https://api.openai.com/v1", ("OPENAI_API_KEY",)),
    "anthropic": ("https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",)),
    "ai-gateway": ("https://ai-gateway.vercel.sh/v1", ("AI_GATEWAY_API_KEY", "VERCEL_OIDC_TOKEN")),
}
