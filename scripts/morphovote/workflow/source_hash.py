"""A digest of the code behind a rule, since Snakemake does not look into imported modules."""

import ast
import hashlib
from functools import cache
from pathlib import Path

DOCUMENTED_NODES = (ast.Module, ast.ClassDef, ast.FunctionDef)
SOURCE_ROOT = Path(__file__).parents[2]


@cache
def compute_source_hash(job_module: str) -> str:
    """Hash a module of `morphovote.jobs`, and every module of the package that it imports."""
    modules = sorted(list_imported_modules(f"morphovote.jobs.{job_module}"))
    return hashlib.sha256("\n".join(parse_module(m)[0] for m in modules).encode()).hexdigest()[:16]


def list_imported_modules(module: str) -> set[str]:
    modules, pending = set(), [module]
    while pending:
        if (name := pending.pop()) not in modules:
            modules.add(name)
            pending += parse_module(name)[1]
    return modules


@cache
def parse_module(module: str) -> tuple[str, list[str]]:
    """Return its code less comments and docstrings, with its templates; and its own imports."""
    tree, names = ast.parse((path := _get_path(module)).read_text(encoding="utf-8")), []
    for node in ast.walk(tree):
        if isinstance(node, DOCUMENTED_NODES):  # also drops the docstrings of attributes
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    templates = filter(Path.exists, map(path.with_suffix, (".html", ".js", ".tsv")))
    code = ast.unparse(tree) + "".join(file.read_text(encoding="utf-8") for file in templates)
    return code, [n for n in names if n.startswith("morphovote.") and _get_path(n).exists()]


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _get_path(module: str) -> Path:
    return SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
