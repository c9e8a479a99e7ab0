"""Reads `outlast.toml`, and says exactly what is wrong with one."""

import tomllib
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError

from deploy.runtimes import RUNTIMES
from domain import config
from domain.base import Request
from domain.config import Config
from domain.errors import UsageError

DEFAULT_FILE = Path("outlast.toml")
_KEYS = sorted(
    {key for model in Request.__subclasses__() if model.__module__ == config.__name__ for key in model.model_fields}
)


def read_config(file: Path | None) -> Config:
    if file is None and not DEFAULT_FILE.exists():
        return Config()
    file = file or DEFAULT_FILE
    try:
        read = Config.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except ValidationError as error:
        problems = error.errors(include_input=False)
        # A mistyped key is also a missing one. The first says it all.
        mistyped = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        said = (_say(problem["loc"], problem["type"], problem["msg"]) for problem in mistyped or problems)
        raise UsageError(f"{file}: {' '.join(said)}") from None
    except ValueError as error:
        raise UsageError(f"{file} is not TOML in UTF-8: {error}.") from None
    if taken := RUNTIMES.keys() & set(map(str.lower, read.agents)):
        raise UsageError(f"{file}: {min(taken)} is the name of a built-in agent. Give yours another.")
    return read


def _say(place: tuple[int | str, ...], kind: str, message: str) -> str:
    path = ".".join(map(str, place))
    if kind == "extra_forbidden":
        nearest = get_close_matches(str(place[-1]), [key for key in _KEYS if key != place[-1]], n=1, cutoff=0.4)
        return f"{path} is not a key." + "".join(f" Did you mean {key}?" for key in nearest)
    return f"{path}: {message.removeprefix('Value error, ').rstrip('.')}."
