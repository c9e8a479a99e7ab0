"""Files that a command is asked to write."""

import os
from pathlib import Path

from domain.errors import UsageError


def check_writable(file: Path | None) -> None:
    """Before the work, so that a mistyped path does not cost its result."""
    if file and (file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK)):
        raise UsageError(f"Cannot write {file}. Name a file in a folder that exists and that you can write to.")
