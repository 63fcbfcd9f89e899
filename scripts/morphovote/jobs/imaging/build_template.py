"""Save the template once, so that no other job has to import nilearn."""

from morphovote.exceptions import InputError
from morphovote.imaging.io import DENSITY_STEP, read_input, write_volume
from morphovote.imaging.template import build_template
from morphovote.jobs.files import index_by_stem


def write_template(*, cerebellum_mask: list[str], template: list[str]) -> None:
    volumes = build_template(read_input(cerebellum_mask[0]) if cerebellum_mask else None)
    if cerebellum_mask and not volumes.cerebellum.data.any():
        raise InputError(f"{cerebellum_mask[0]} is empty in the template. Use a mask in MNI space.")
    for name, path in index_by_stem(template).items():
        step = None if name == "cerebellum" else DENSITY_STEP
        write_volume(getattr(volumes, name), path, step, mni=True)
