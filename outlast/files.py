"""Files that a command is asked to write."""

import os
from pathlib import Path

from domain.errors import UsageError


def check_writable(file: Path | None, *others: Path | None) -> None:
    """Before the work, so that a mistyped path costs neither its result nor one of the command's other files."""
    if file is None:
        return
    if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise UsageError(f"Cannot write {file}. Name a file in a folder that exists and that you can write to.")
    if any(other and other.resolve() == file.resolve() for other in others):
        raise UsageError(f"The command also uses {file} for something else, which would be lost. Name another file.")
