"""Write the scans of one simulated group."""

from pathlib import Path

from morphovote.cohort.simulated_scans import list_simulated_scans
from morphovote.config import SimulationConfig
from morphovote.datasets.simulation import simulate_subject
from morphovote.imaging.io import write_volume
from morphovote.imaging.template import read_template
from morphovote.jobs.files import index_by_stem
from morphovote.utils.random import make_rng


def simulate_group(
    *, template: list[str], images: list[str], diagnosis: str, seed: int, config: SimulationConfig
) -> None:
    source, paths, months = read_template(template), index_by_stem(images), sorted(config.months)
    listed_scans = list_simulated_scans(Path(), config, [diagnosis])
    for subject in dict.fromkeys(scan.subject for scan in listed_scans):
        rng = make_rng(seed, subject)
        scans = simulate_subject(source, diagnosis, months, config.scan_voxel_mm, rng)
        for scan, month in zip(scans, months, strict=True):
            write_volume(scan, paths[f"{subject}_m{month}_T1w"])
