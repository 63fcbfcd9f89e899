"""Import a user's normalised grey-matter map in place of the preprocessing outputs."""

from morphovote.imaging.atlases import AlignedScan
from morphovote.imaging.io import DENSITY_STEP, write_volume
from morphovote.imaging.mni_maps import MapOptions, read_maps
from morphovote.imaging.registration.displacement_fields import make_identity_warp
from morphovote.imaging.template import make_brain_grid, read_template
from morphovote.jobs.files import index_by_stem


def import_map(
    *, image: str, template: list[str], gm_mni: str, aligned: list[str], name: str, voxel_mm: float
) -> None:
    (gm,) = read_maps([image], MapOptions(scans=[name], subjects=[], voxel_mm=voxel_mm, fwhm_mm=0))
    write_volume(gm, gm_mni, DENSITY_STEP, mni=True)
    cropped = gm.resample_to(grid := make_brain_grid(voxel_mm))
    cerebellum = read_template(template).cerebellum.resample_to(grid)
    cerebrum = cropped.with_data(cropped.data * (cerebellum.data < 0.5))
    # The map replaces the T1 in registration, and its warp to MNI is the identity.
    AlignedScan(cerebrum, cerebrum, make_identity_warp(grid)).write(**index_by_stem(aligned))
