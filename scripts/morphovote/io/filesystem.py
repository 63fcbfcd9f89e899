"""Recursive listing of a dataset directory."""

import os
from collections.abc import Iterator
from pathlib import Path

from morphovote.exceptions import InputError


def walk_directories(directory: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each directory and its file names, sorted, following links and skipping dot files."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory. Give the unzipped download.")

    def raise_read_error(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read ({error.strerror}). Check permissions.")

    visited = set()
    for root, children, files in os.walk(directory, onerror=raise_read_error, followlinks=True):
        stat = (parent := Path(root)).stat()
        if (key := (stat.st_dev, stat.st_ino) if stat.st_ino else parent) in visited:
            children.clear()
            continue
        visited.add(key)
        children[:] = sorted(name for name in children if name[0] != ".")
        yield parent, sorted(name for name in files if name[0] != ".")


def walk_files(directory: Path) -> Iterator[Path]:
    return (parent / name for parent, names in walk_directories(directory) for name in names)
