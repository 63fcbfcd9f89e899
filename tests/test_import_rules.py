"""The package's import rules."""

import re
import subprocess
import sys

import pytest

from morphovote.workflow.source_hash import parse_module
from tests.helpers import PROJECT_DIRECTORY

PACKAGE = PROJECT_DIRECTORY / "scripts/morphovote"
# A package may import those on its own line and on the lines below.
LAYERS = [
    {"cli"},
    {"workflow", "jobs"},
    {"reporting"},
    {"studies", "inference"},
    {"model_selection", "metrics"},
    {"features"},
    {"estimators", "qc", "importers"},
    {"cohort", "datasets"},
    {"imaging"},
    {"config", "targets"},
    {"io", "stats", "utils"},
    {"exceptions"},
]
DEPTHS = {name: depth for depth, names in enumerate(LAYERS) for name in names}


@pytest.mark.parametrize("layer", sorted(path.stem for path in PACKAGE.glob("[!_p]*")))
def test_layer_imports_no_layer_above_it(layer):
    for path in [*PACKAGE.glob(f"{layer}/**/*.py"), *PACKAGE.glob(f"{layer}.py")]:
        imports = parse_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))[1]
        assert not [name for name in imports if DEPTHS[name.split(".")[1]] < DEPTHS[layer]], path


def test_package_does_not_import_snakemake():
    """Only the rules use it, so its next release cannot break the package."""
    pattern = re.compile(r"^\s*(from|import) snakemake", re.MULTILINE)
    assert not [path for path in PACKAGE.rglob("*.py") if pattern.search(path.read_text())]


def test_parsing_the_workflow_loads_no_heavy_library():
    lines = (PROJECT_DIRECTORY / "rules/common.smk").read_text().splitlines()
    imports = [line for line in lines if line.startswith("from morphovote")]
    code = "\n".join([*imports, "import sys; print(*sys.modules)"])
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=PACKAGE.parent, text=True)
    assert "morphovote.cohort.cohort" in modules.split()
    assert not {"scipy", "sklearn", "torch", "numba", "matplotlib"} & set(modules.split())
