"""Write one scan's smoothed grey-matter density map in the space of every atlas."""

from morphovote.imaging.atlases import AlignedScan, warp_to_atlas
from morphovote.imaging.io import DENSITY_STEP, write_volume
from morphovote.imaging.parameters import PreprocessingParameters
from morphovote.imaging.registration.displacement_fields import warp_density
from morphovote.jobs.files import get_atlas_paths, index_by_stem


def register_to_atlases(
    *,
    aligned: list[str],
    atlases: list[str],
    maps: list[str],
    registration: str,
    parameters: PreprocessingParameters,
    smoothing_fwhm_mm: float,
) -> None:
    scan = AlignedScan.read(**index_by_stem(aligned))
    for view_name, path in index_by_stem(maps).items():
        atlas = AlignedScan.read(**get_atlas_paths(atlases, view_name))
        warp = warp_to_atlas(scan, atlas, registration == "direct", parameters)
        gm = warp_density(scan.gm, warp).smooth_gaussian(smoothing_fwhm_mm)
        write_volume(gm, path, DENSITY_STEP)
