"""The source files behind a user's estimator, found without running them."""

import ast
import hashlib
import importlib.util
import site
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path


@dataclass(frozen=True)
class EstimatorSource:
    local_files: list[Path]  # outside the environment
    digest: str


def find_estimator_source(estimator: str, directories: Sequence[Path]) -> EstimatorSource:
    """Return the estimator's own package and every local module that it imports, transitively.

    A package counts whole. Of installed ones only the estimator's own counts.
    """
    root = estimator.partition(".")[0]
    installed = [
        Path(path).resolve() for path in (*site.getsitepackages(), site.getusersitepackages())
    ]
    local_files, digest, pending, visited = [], hashlib.sha256(), [root], {"morphovote"}
    while pending:
        if (name := pending.pop()) in visited:
            continue
        visited.add(name)
        for path in _find_files(name, directories):
            is_local = not any(map(path.resolve().is_relative_to, installed))
            if not is_local and name != root:
                break
            digest.update(source := path.read_bytes())
            if is_local:
                local_files.append(path)
                pending += _find_imports(source)
    return EstimatorSource(local_files, digest.hexdigest()[:16])


def _find_files(name: str, directories: Sequence[Path]) -> Iterator[Path]:
    """Yield the Python files of a top-level module or package."""
    if name in sys.stdlib_module_names:
        return
    spec = PathFinder.find_spec(name, list(map(str, directories)))
    if not spec or not spec.origin:  # a directory without __init__.py has the lowest precedence
        spec = importlib.util.find_spec(name) or spec
    if spec and spec.submodule_search_locations:
        for directory in spec.submodule_search_locations:
            yield from sorted(Path(directory).rglob("*.py"))
    elif spec and spec.origin and spec.has_location:
        yield Path(spec.origin)


def _find_imports(source: bytes) -> list[str]:
    """Return the top-level names of the absolute imports, also of those inside functions."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError, ValueError:  # importing the estimator reports it
        return []
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    return sorted({name.partition(".")[0] for name in names} - {"__main__"})
