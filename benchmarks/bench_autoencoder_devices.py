"""Both autoencoder tiers at the paper's size, on the device that PyTorch selects.

python -m benchmarks.bench_autoencoder_devices
CUDA_VISIBLE_DEVICES= python -m benchmarks.bench_autoencoder_devices
"""

import time

import numpy as np
import torch
from scipy import ndimage

from morphovote.estimators.autoencoder import Autoencoder, SliceAutoencoder

SUBJECT_COUNT, MAP_SHAPE = 100, (121, 145, 121)
TIER_2_SIZES = (1, 2, 3, 4, 6, 8, 12, 17, 24, 34, 49, 70, 99)


def simulate_maps():
    """Return one smooth pattern inside an ellipsoid, modulated by each subject's smooth noise."""
    rng = np.random.default_rng(0)

    def draw_field(sigma):
        field = ndimage.gaussian_filter(rng.standard_normal(MAP_SHAPE, np.float32), sigma)
        return field / field.std()

    axes = np.meshgrid(*(np.linspace(-1.2, 1.2, size) for size in MAP_SHAPE), indexing="ij")
    anatomy = (np.linalg.norm(axes, axis=0) < 1) * (draw_field(3) > 0)
    anatomy = ndimage.gaussian_filter(anatomy.astype(np.float32), 1)
    return np.stack([anatomy * np.exp(0.2 * draw_field(2)) for _ in range(SUBJECT_COUNT)])


def measure_tiers(maps):
    start = time.perf_counter()
    tier_1 = SliceAutoencoder(MAP_SHAPE[0]).fit(maps)
    tier_1_seconds = time.perf_counter() - start
    codes = tier_1.transform(maps)
    start = time.perf_counter()
    tier_2 = [Autoencoder(size).fit(codes) for size in TIER_2_SIZES]
    print(
        f"tier 1: {tier_1_seconds:.2f} s, {len(tier_1.errors_)} rounds, "
        f"error {tier_1.errors_[-1]:.5f}; tier 2: {time.perf_counter() - start:.2f} s, "
        f"mean error {np.mean([network.errors_[-1] for network in tier_2]):.5f}"
    )


def main():
    has_gpu = torch.cuda.is_available()
    print(torch.cuda.get_device_name() if has_gpu else f"{torch.get_num_threads()} CPU threads")
    maps = simulate_maps()
    for _ in range(4 if has_gpu else 1):  # the first run on a GPU includes its initialisation
        measure_tiers(maps)


if __name__ == "__main__":
    main()
