"""Add synthetic grey-matter atrophy to real T1 scans."""

import numpy as np
from skimage.filters import threshold_multiotsu

from morphovote.imaging.bias_correction import correct_bias
from morphovote.imaging.io import read_input, write_volume
from morphovote.imaging.parameters import FORMAT_1_PARAMETERS
from morphovote.imaging.registration.affine import register_affine
from morphovote.imaging.template import build_template

CENTER_MM = np.array([-26, -20, -14])  # the left hippocampus
RADIUS_MM = 13


def add_atrophy(scan, template, strength):
    """Move grey-matter intensities near CENTER_MM towards that of CSF, by fraction `strength`."""
    brain = scan.data > 0
    corrected = correct_bias(scan, brain, FORMAT_1_PARAMETERS)
    center = (register_affine(template.t1, corrected, 3.0) @ [*CENTER_MM, 1])[:3]
    distance = np.linalg.norm(scan.grid.get_points().T - center, axis=-1).T
    low, high = threshold_multiotsu(corrected.data[brain])
    csf = np.median(corrected.data[brain & (corrected.data < low)])
    gm_mask = (corrected.data >= low) & (corrected.data <= high)
    loss = strength * gm_mask * np.clip((RADIUS_MM - distance) / 2 + 0.5, 0, 1)
    factor = 1 - loss * (1 - csf / np.maximum(corrected.data, csf))
    return scan.with_data((scan.data * factor).astype(np.float32))


def write_scans(sheet, directory, strength):
    """Add atrophy to a random half of each sex, and return `sheet` with a yes/no column `loss`."""
    indices = sheet.groupby("sex").sample(frac=0.5, random_state=0).index
    sheet = sheet.assign(loss=np.where(sheet.index.isin(indices), "yes", "no"))
    template = build_template()
    directory.mkdir(parents=True, exist_ok=True)
    for index in indices:
        path = directory / f"{sheet.at[index, 'subject']}.nii.gz"
        if not path.exists():
            write_volume(
                add_atrophy(read_input(sheet.at[index, "image"]), template, strength), path
            )
        sheet.at[index, "image"] = str(path)
    return sheet
