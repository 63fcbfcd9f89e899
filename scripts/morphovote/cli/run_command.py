"""`morphovote run`: run the packaged workflow with Snakemake from any directory."""

import os
import sys
from importlib.metadata import files
from pathlib import Path

HELP = """\
usage: morphovote run [TARGET ...] --cores N [--configfile FILE] [--config KEY=VALUE ...]

targets (write them before --configfile and --config):
  all         the default; the same as report
{targets}

common options:
  -c, --cores N           number of cores to use, or "all"
  --configfile FILE ...   settings in YAML; the defaults are in
                          {workflow_directory}/config/config.yaml
  --config KEY=VALUE ...  single settings, such as samples=samples.tsv results=my-study
  -n, --dry-run           check the inputs and list the jobs without running them
  --profile config/profiles/slurm
                          submit the jobs to SLURM
  --sdm conda             run the jobs in a conda environment with the tested versions

Every other option is passed to Snakemake; see `snakemake --help`."""


def get_workflow_directory() -> Path:
    """Return the checkout, or else the copy of the workflow that the wheel installed."""
    checkout = Path(__file__).parents[3]
    if (checkout / "rules/common.smk").exists():
        return checkout
    (snakefile,) = (file for file in files("morphovote") or [] if file.name == "Snakefile")
    return Path(snakefile.locate()).resolve().parent


def run_workflow(arguments: list[str]) -> None:
    """Replace this process with Snakemake, or print the help."""
    directory = get_workflow_directory()
    if {"-h", "--help"}.intersection(arguments):
        from morphovote.workflow.target_names import TARGETS  # slow import; help only

        targets = "\n".join(f"  {name:<12}{summary}" for name, summary in TARGETS.items())
        print(HELP.format(targets=targets, workflow_directory=directory))
        return
    # Resolve the documented config/papers/... and config/profiles/... paths without a checkout.
    arguments = [
        str(directory / argument)
        if argument.startswith("config/")
        and not Path(argument).exists()
        and (directory / argument).exists()
        else argument
        for argument in arguments
    ]
    # Snakemake, Numba and Matplotlib would write below HOME, which a container often forbids.
    cache = os.environ.setdefault("XDG_CACHE_HOME", str(Path(".snakemake/cache").absolute()))
    os.environ.setdefault("MPLCONFIGDIR", str(Path(cache, "matplotlib")))
    # Snakemake would prefer `default` or `profiles/default` in the working directory.
    command = [
        *(sys.executable, "-m", "snakemake"),
        f"--snakefile={directory / 'Snakefile'}",
        f"--workflow-profile={directory / 'profiles/default'}",
    ]
    os.execv(sys.executable, [*command, *arguments])
