"""The installer, the pins, the wheel and the conda environment."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from morphovote.io.tsv import read_tsv
from morphovote.workflow.conda import prepare_conda_file
from tests.factories import feature_tables
from tests.helpers import PROJECT_DIRECTORY

PYPROJECT = tomllib.loads((PROJECT_DIRECTORY / "pyproject.toml").read_text())
PIN_LINES = (PROJECT_DIRECTORY / "envs/requirements.txt").read_text().splitlines()


def test_all_files_name_the_same_python_version():
    expected = (PROJECT_DIRECTORY / ".python-version").read_text().strip()
    conda_environment = yaml.safe_load((PROJECT_DIRECTORY / "envs/morphovote.yaml").read_text())
    assert f"python={expected}" in conda_environment["dependencies"]
    assert PYPROJECT["project"]["requires-python"] == f">={expected}"
    assert PYPROJECT["tool"]["mypy"]["python_version"] == expected
    assert PYPROJECT["tool"]["ruff"]["target-version"] == f"py{expected.replace('.', '')}"


def test_each_dependency_is_installed_at_a_pin_inside_its_range():
    pins = {pin.name: pin for pin in map(Requirement, PIN_LINES)}  # raises on an index option
    assert not any(pin.url for pin in pins.values())
    dependencies = PYPROJECT["project"]["dependencies"] + PYPROJECT["dependency-groups"]["dev"]
    for dependency in map(Requirement, dependencies):
        assert "==" not in str(dependency)
        assert str(pins[dependency.name].specifier) == f"=={version(dependency.name)}"
        assert version(dependency.name) in dependency.specifier


def test_conda_file_inlines_the_pins_and_changes_with_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    envs_directory = shutil.copytree(PROJECT_DIRECTORY / "envs", tmp_path / "envs")
    prepare_conda_file(envs_directory, uses_conda=False)
    assert not Path(".snakemake").exists()

    def read_pins():
        path = Path(prepare_conda_file(envs_directory, uses_conda=True))
        return yaml.safe_load(path.read_text())["dependencies"][-1]["pip"]

    assert read_pins() == PIN_LINES
    (envs_directory / "requirements.txt").write_text("numpy==9\n")
    assert read_pins() == ["numpy==9"]


@pytest.mark.parametrize(
    ("python", "variables", "expected"),
    [
        ("/missing/python3.14", {}, "make install PYTHON="),
        (sys.executable, {"CC": "missing-cc -O2"}, "'missing-cc' is not on PATH"),
        (sys.executable, {"PATH": "/missing"}, "Install uv"),
    ],
)
def test_installer_names_a_missing_prerequisite(python, variables, expected, tmp_path):
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        [shutil.which("sh"), PROJECT_DIRECTORY / "envs/install.sh", python],
        cwd=tmp_path,
        env=os.environ | {"PATH": search_path} | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 1
    assert expected in process.stderr.splitlines()[-1]


def test_installed_wheel_runs_paper_config_from_any_directory(tmp_path):
    def run_command(*command, cwd=tmp_path):
        process = subprocess.run(
            command, cwd=cwd, env=environment, capture_output=True, text=True, check=False
        )
        assert process.returncode == 0, process.stdout[-2000:] + process.stderr[-2000:]
        return process.stdout + process.stderr

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    ignored = shutil.ignore_patterns(".*", "results", "build", "*.egg-info", "__pycache__")
    source = shutil.copytree(PROJECT_DIRECTORY, tmp_path / "source", ignore=ignored)
    run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", source)
    shutil.rmtree(source)
    run_command(sys.executable, "-m", "venv", "--without-pip", "env")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
    run_command(*pip, "install", "--no-deps", *tmp_path.glob("*.whl"))
    # Reuse this environment's dependencies to avoid downloading them.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    study = feature_tables.write_tables(tmp_path / "my study")
    (study / "study.yaml").write_text(yaml.safe_dump(feature_tables.CONFIG))
    (study / "default").mkdir()  # Snakemake would otherwise use it as the workflow profile
    config_arguments = ["--configfile", "config/papers/reduction.yaml", "study.yaml"]
    output = run_command(
        tmp_path / "env/bin/morphovote", "run", "--cores", "2", *config_arguments, cwd=study
    )
    assert str(tmp_path / "env/share/morphovote/profiles/default") in output
    assert set(read_tsv(study / "results/reduction/metrics.tsv")["method"]) == {"PCA", "PLS"}
    text = re.sub("<[^>]*>", "", (study / "results/report.html").read_text())
    assert "classes were not weighted" in text
    assert "AD vs. CN" in text
    assert not re.findall("pMCI|pooled", text)
    assert (tmp_path / "env/share/morphovote/config/profiles/slurm/config.yaml").exists()
