import numpy as np
import pywt

from morphovote.features.wavelets import extract_haar_features


def test_haar_features_match_pywavelets_and_the_papers_count():
    volume = np.random.default_rng(0).random((121, 145, 121), np.float32)
    features = extract_haar_features(volume)
    assert features.shape == (36784,)
    slices = features.reshape(16, 19, 121)
    np.testing.assert_allclose(
        slices[..., 60], pywt.wavedec2(volume[..., 60], "haar", level=3)[0], rtol=1e-5
    )
    # Away from the edge, a coefficient is the sum of an 8x8 block over 8.
    np.testing.assert_allclose(slices[1, 2], volume[8:16, 16:24].sum(axis=(0, 1)) / 8, rtol=1e-5)
