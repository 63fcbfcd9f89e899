"""List the simulated scans without generating any image, so that the DAG can be built."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from morphovote.cohort.sample_sheet import Scan
from morphovote.config import SimulationConfig

SIMULATED_PREFIX = "sim-"
GROUPS = ("CN", "sMCI", "pMCI", "AD")


def list_simulated_scans(
    results: Path, config: SimulationConfig, groups: Sequence[str] = GROUPS
) -> Iterator[Scan]:
    for group in groups:
        for number in range(1, config.subjects_per_group + 1):
            for month in sorted(config.months):
                subject, timepoint = f"{SIMULATED_PREFIX}{group}-{number:02d}", f"m{month}"
                image = results / f"simulated/{subject}_{timepoint}_T1w.nii.gz"
                age = 65 + zlib.crc32(subject.encode()) % 20 + month / 12
                # Age and sex are synthetic, and do not affect the images.
                columns = {"diagnosis": group, "age": f"{age:.1f}", "sex": "FM"[number % 2]}
                yield Scan(subject, image, timepoint, columns=columns)
