"""The wavelet features of a map."""

import numpy as np
import pywt

LEVELS = 3


def extract_haar_features(volume: np.ndarray) -> np.ndarray:
    """Return each axial slice's Haar approximation: 16x19x121 values for a 121x145x121 map."""
    for axis in (1, 0) * LEVELS:
        volume, _ = pywt.dwt(volume, "haar", axis=axis)
    return volume.ravel()
