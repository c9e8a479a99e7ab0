"""Turns a folder of text and Markdown files into documents, or says why it cannot."""

import os
from collections.abc import Iterator
from pathlib import Path

from adapters.text_files import decode
from domain.corpus import Document
from domain.errors import UsageError

EXTENSIONS = (".md", ".markdown", ".txt", ".text")
MAX_FILES = 100_000
MAX_BYTES = 200_000_000


def read_corpus(folder: Path) -> list[Document]:
    """Every text and Markdown file under the folder that is neither hidden nor blank, sorted by name."""
    try:
        if not folder.exists():
            raise UsageError(f"The corpus folder {_shown(folder)} does not exist. Check the path.")
        if not folder.is_dir():
            raise UsageError(f"{_shown(folder)} is not a folder. Give the folder that holds your documents.")
        documents = _documents(folder, _within_limits(folder))
    except OSError as error:
        raise UsageError(
            f"Cannot read {_shown(error.filename or folder)}: {error.strerror}. "
            "Make it readable, mend it if it is a broken link, or move it out of the corpus folder."
        ) from error
    usable = [document for document in documents if document.text.strip()]
    if not usable:
        raise UsageError(
            f"The corpus folder {_shown(folder)} holds no text. "
            f"Add a file that is not empty and ends in one of {', '.join(EXTENSIONS)}."
        )
    return sorted(usable, key=lambda document: document.name)


def _within_limits(folder: Path) -> list[Path]:
    paths: list[Path] = []
    size = 0
    for path in _files(folder):
        paths.append(path)
        size += path.stat().st_size
        if len(paths) > MAX_FILES or size > MAX_BYTES:
            limit = f"{MAX_BYTES // 1_000_000} MB" if size > MAX_BYTES else f"{MAX_FILES:,} files"
            raise UsageError(
                f"The corpus folder {_shown(folder)} is over the limit of {limit}. Choose a smaller folder."
            )
    return sorted(paths)


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_dir():
            # A link to a folder can lead in a circle.
            if not path.is_symlink():
                yield from _files(path)
        # A pipe would block for ever. A broken link is let through, so that it is reported.
        elif path.suffix.lower() in EXTENSIONS and (path.is_file() or not path.exists()):
            yield path


def _documents(folder: Path, paths: list[Path]) -> list[Document]:
    """Names the bad files together, so that mending them takes one try."""
    documents, problems = [], []
    for path in paths:
        try:
            documents.append(_document(folder, path))
        except UsageError as problem:
            problems.append(str(problem))
    if problems:
        more = [f"{len(problems) - 10} more files have such faults."] if len(problems) > 10 else []
        raise UsageError("\n".join(problems[:10] + more))
    return documents


def _document(folder: Path, path: Path) -> Document:
    name = path.relative_to(folder).as_posix()
    if _shown(name) != name:
        raise UsageError(f"The name of {_shown(path)} is not valid Unicode. Rename it.")
    return Document(name=name, text=decode(path.read_bytes(), _shown(path)))


def _shown(path: Path | str) -> str:
    """The path with any byte that is not UTF-8 escaped, so that it can be printed."""
    return os.fsencode(path).decode(errors="backslashreplace")
