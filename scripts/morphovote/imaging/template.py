"""The MNI template: its grids, tissue priors and cerebellum label."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from morphovote.imaging.desikan_killiany import compute_ventricle_distance
from morphovote.imaging.io import read_volume
from morphovote.imaging.volume import Grid, Volume, transform_points

# The box of SPM and CAT12: 121x145x121 voxels at 1.5 mm.
MNI_BOX = Grid(
    (181, 217, 181), np.array([[1.0, 0, 0, -90], [0, 1, 0, -126], [0, 0, 1, -72], [0, 0, 0, 1]])
)
# Registration needs only the brain and a margin, at 70% of the voxels.
BRAIN_BOX_MM = np.array([[-78, -114, -78], [78, 81, 87]])

# Points of the right hemisphere that lie well inside each structure.
CEREBELLUM_SEEDS_MM = [
    (0, -56, -26), (0, -50, -10), (0, -68, -20), (0, -62, -40), (14, -56, -20), (24, -56, -36),
    (26, -76, -34), (40, -60, -36), (30, -42, -32), (22, -60, -54), (10, -52, -52), (38, -72, -28),
    (18, -70, -22), (30, -58, -25),
]  # fmt: skip
OTHER_SEEDS_MM = [
    (0, -26, -32), (0, -38, -52), (0, -46, -66), (0, -24, -12), (12, -28, -32), (26, -10, 30),
    (40, -44, -16), (36, -66, -10), (24, -76, -6), (12, -88, -8), (14, -56, -2), (24, -30, -16),
    (52, -48, -18), (26, -52, -10), (30, -86, -12), (8, -70, 0), (36, -28, -22), (5, -32, -6),
]  # fmt: skip


@dataclass(frozen=True)
class Template:
    """Volumes on one 1 mm grid, or on part of it."""

    t1: Volume
    gm: Volume
    wm: Volume
    cerebellum: Volume
    wall_depth: Volume  # distance to the ventricles, in mm

    def sample_priors(self, points: np.ndarray) -> np.ndarray:
        """Return the prior probabilities of CSF, GM and WM at MNI `points` of shape (3, n)."""
        gm, wm = self.gm.sample_at(points), self.wm.sample_at(points)
        return np.stack([np.clip(1 - gm - wm, 0, 1), gm, wm])


def make_mni_grid(voxel_mm: float) -> Grid:
    """Return the grid of the output maps."""
    return MNI_BOX.with_spacing(voxel_mm)


def make_brain_grid(voxel_mm: float) -> Grid:
    """Return the crop of the MNI grid on which images are registered."""
    mni_grid = make_mni_grid(voxel_mm)
    corners = np.round((BRAIN_BOX_MM - mni_grid.affine[:3, 3]) / voxel_mm)
    return mni_grid.crop_to_box(corners[0], corners[1] + 1)


def build_template(cerebellum: Volume | None = None) -> Template:
    """Load nilearn's ICBM152 2009 template; compute the `cerebellum` label if none is given."""
    from nilearn import datasets  # slow to import, and only one job needs it

    grid = make_brain_grid(1)
    images = [
        datasets.load_mni152_template(resolution=1),
        datasets.load_mni152_gm_template(resolution=1),
        datasets.load_mni152_wm_template(resolution=1),
    ]
    t1, gm, wm = (Volume(i.get_fdata(dtype=np.float32), i.affine).resample_to(grid) for i in images)
    label = find_cerebellum(t1) if cerebellum is None else cerebellum.resample_to(t1.grid, order=0)
    return Template(t1, gm, wm, label.with_data(label.data > 0), compute_ventricle_distance(grid))


def find_cerebellum(t1: Volume) -> Volume:
    """Segment the cerebellum by seeded watershed; the boundary falls in the surrounding CSF."""
    from skimage.segmentation import watershed

    markers = np.zeros(t1.data.shape, np.int32)
    for label, seeds in enumerate([CEREBELLUM_SEEDS_MM, OTHER_SEEDS_MM], start=1):
        right = np.array(seeds, np.float32)
        points = np.vstack([right, right * (-1, 1, 1)]).T
        indices = np.round(transform_points(np.linalg.inv(t1.affine), points)).astype(int)
        markers[tuple(indices)] = label
    brain = t1.data > 0
    # Clip white matter, so that the peduncles are divided by distance.
    elevation = -np.minimum(t1.smooth_gaussian(2).data, np.percentile(t1.data[brain], 55))
    basins = watershed(elevation, markers, mask=brain)
    # Extend the label into the background, to cover a cerebellum that is warped outside the brain.
    nearest = ndimage.distance_transform_edt(~brain, return_distances=False, return_indices=True)
    return t1.with_data(t1.with_data(basins[tuple(nearest)] == 1).smooth_gaussian(4).data > 0.5)


def read_template(paths: list[str]) -> Template:
    """Read the files that are named after its fields."""
    return Template(**{Path(path).name.partition(".")[0]: read_volume(path) for path in paths})
