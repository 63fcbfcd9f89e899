"""The conda environment file of the jobs."""

import hashlib
from pathlib import Path

import yaml


def prepare_conda_file(envs_directory: Path, uses_conda: bool) -> str:
    """Return the path of the environment file; with `--sdm conda`, of a copy with the pins inlined.

    Snakemake moves the file away from requirements.txt, and rebuilds the environment only when
    the file's own content changes.
    """
    source = envs_directory / "morphovote.yaml"
    if not uses_conda:
        return str(source)
    environment = yaml.safe_load(source.read_text("utf-8"))
    pins = (envs_directory / "requirements.txt").read_text("utf-8").splitlines()
    environment["dependencies"][-1] = {"pip": pins}
    content = yaml.safe_dump(environment).encode()
    path = Path(f".snakemake/morphovote-{hashlib.sha256(content).hexdigest()[:16]}.yaml").absolute()
    if not path.exists() or path.read_bytes() != content:  # cluster jobs read it concurrently
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return str(path)
