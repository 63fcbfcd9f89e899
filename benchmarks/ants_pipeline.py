"""The ANTs pipeline on labelled brains. It runs in antspyx's environment, on one thread.

python ants_pipeline.py DIRECTORY, where DIRECTORY/jobs.json lists the scans and the pairs.
"""

import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import ants
import numpy as np

directory = Path(sys.argv[1])
jobs = json.loads((directory / "jobs.json").read_text())
seconds, downsampled = defaultdict(list), {}


def time_call(step, function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    seconds[step].append(time.process_time() - start)
    return result


for name, (t1, _) in jobs["scans"].items():
    image = ants.image_read(t1)
    mask = (image > 0).clone("float")  # given a byte mask, N4 corrects only part of the brain
    image = time_call("N4", ants.n4_bias_field_correction, image, mask)
    # Clip, so that a few bright voxels do not form a tissue class.
    voxels = image.numpy()
    clipped = image.new_image_like(np.minimum(voxels, np.percentile(voxels[voxels > 0], 99)))
    tissues = time_call("Atropos", ants.atropos, clipped, mask, i="Otsu[3]", m="[0.2,1x1x1]")
    ants.image_write(tissues["segmentation"], str(directory / f"{name}_atropos.nii.gz"))
    downsampled[name] = ants.resample_image(image, (1.5, 1.5, 1.5), interp_type=0)

for fixed, moving in jobs["pairs"]:
    pair = downsampled[fixed], downsampled[moving]
    with tempfile.TemporaryDirectory() as temp_directory:
        affine = time_call(
            "affine", ants.registration, *pair, "Affine", outprefix=f"{temp_directory}/a"
        )
        syn = time_call(
            "SyN", ants.registration, *pair, "SyNOnly", initial_transform=affine["fwdtransforms"],
            syn_metric="CC", syn_sampling=2, outprefix=f"{temp_directory}/s",
        )  # fmt: skip
        labels = [ants.image_read(jobs["scans"][name][1]) for name in (fixed, moving)]
        warped = ants.apply_transforms(*labels, syn["fwdtransforms"], "nearestNeighbor")
    ants.image_write(warped, str(directory / f"{moving}_on_{fixed}.nii.gz"))

(directory / "seconds.json").write_text(json.dumps(seconds))
