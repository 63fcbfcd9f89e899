"""Pairwise similarity of scans, and registration of a scan to an atlas."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import entr

from morphovote.imaging.io import DENSITY_STEP, DISPLACEMENT_STEP_MM, read_volume, write_volume
from morphovote.imaging.parameters import PreprocessingParameters
from morphovote.imaging.registration.deformable import register_deformable
from morphovote.imaging.registration.displacement_fields import compose_warps, invert_warp
from morphovote.imaging.volume import Volume

BIN_COUNT = 32
SIMILARITY_VOXEL_MM = 3.0


def compute_similarity_matrix(scans: Iterable[Volume]) -> np.ndarray:
    """Return the normalised mutual information, (H(a) + H(b)) / H(a, b), of scans on one grid."""
    binned = np.stack([_quantize_scan(scan) for scan in scans])
    binned = np.ascontiguousarray(binned[:, binned.any(axis=0)])
    entropies = [_compute_entropy(codes) for codes in binned]
    similarity = np.full((len(binned), len(binned)), 2.0)
    for a, codes in enumerate(binned):
        shifted = codes.astype(np.intp) * BIN_COUNT
        for b in range(a):
            joint = _compute_entropy(shifted + binned[b])
            similarity[a, b] = similarity[b, a] = (entropies[a] + entropies[b]) / joint
    return similarity


def _quantize_scan(scan: Volume) -> np.ndarray:
    step = max(1, round(SIMILARITY_VOXEL_MM / float(scan.grid.spacing.min())))
    values = scan.data[::step, ::step, ::step].ravel()
    max_intensity = np.percentile(values[values > 0], 99)
    return np.clip(values / max_intensity * BIN_COUNT, 0, BIN_COUNT - 1).astype(np.uint8)


def _compute_entropy(codes: np.ndarray) -> float:
    return float(entr(np.bincount(codes) / len(codes)).sum())


def make_atlas(scan: AlignedScan) -> AlignedScan:
    return AlignedScan(scan.t1, scan.gm, invert_warp(scan.warp))


def warp_to_atlas(
    scan: AlignedScan, atlas: AlignedScan, direct: bool, parameters: PreprocessingParameters
) -> Volume:
    """Register from the affine alignment if `direct`, else refine the warp composed via MNI."""
    if direct:
        return register_deformable(atlas.t1, scan.t1, parameters.direct)
    initial_warp = compose_warps(atlas.warp, scan.warp)
    return register_deformable(atlas.t1, scan.t1, parameters.composed, initial_warp)


@dataclass(frozen=True)
class AlignedScan:
    """A cerebrum after affine alignment to MNI, on the brain grid."""

    t1: Volume
    gm: Volume  # density: it sums to the native grey-matter volume
    warp: Volume  # for a scan: from MNI to the scan. For an atlas: from the atlas to MNI

    def write(self, t1: Path | str, gm: Path | str, warp: Path | str) -> None:
        write_volume(self.t1, t1, DENSITY_STEP)
        write_volume(self.gm, gm, DENSITY_STEP)
        write_volume(self.warp, warp, DISPLACEMENT_STEP_MM)

    @classmethod
    def read(cls, t1: Path | str, gm: Path | str, warp: Path | str) -> AlignedScan:
        return cls(read_volume(t1), read_volume(gm), read_volume(warp))
