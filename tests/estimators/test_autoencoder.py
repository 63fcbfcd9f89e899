import numpy as np
import pytest
import torch

from morphovote.estimators.autoencoder import Autoencoder, SliceAutoencoder


def simulate_factor_data(seed, row_count, rank=4, column_count=200):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(row_count, rank))
    return latent, 5 + latent @ rng.normal(size=(rank, column_count)) + rng.normal(
        size=(row_count, column_count)
    )


@pytest.mark.parametrize(("row_count", "hidden_size"), [(60, 1), (60, 4), (60, 20), (700, 4)])
def test_reconstruction_error_approaches_the_pca_bound(row_count, hidden_size):
    # No network with a linear output can beat PCA with as many components.
    _, X = simulate_factor_data(0, row_count)
    variances = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
    min_error = variances[hidden_size:].sum() / variances.sum()
    network = Autoencoder(hidden_size).fit(X)
    assert network.converged_
    assert min_error - 1e-3 < network.errors_[-1] < min_error + 0.02


def test_codes_recover_latent_factors_and_are_reproducible():
    latent, X = simulate_factor_data(1, 200)
    codes, same_seed, other_seed = (
        Autoencoder(4, seed).fit(X[:100]).transform(X[100:]) for seed in (0, 0, 1)
    )
    assert np.array_equal(codes, same_seed)
    assert not np.allclose(codes, other_seed)
    design = np.column_stack([codes, np.ones(100)])
    assert np.linalg.lstsq(design, latent[100:])[1].sum() < 0.15 * np.square(latent[100:]).sum()


def test_slice_autoencoder_shares_weights_across_slices():
    maps = simulate_factor_data(2, 60)[1].reshape(10, 6, 10, 20)
    network = SliceAutoencoder(6).fit(maps)
    codes = network.transform(maps).reshape(10, 6, 6)
    np.testing.assert_allclose(
        network.transform(maps[:, ::-1]).reshape(10, 6, 6), codes[:, ::-1], atol=1e-6
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a CUDA device")
@pytest.mark.parametrize("row_count", [60, 700])
def test_cuda_training_matches_cpu_training(row_count, monkeypatch):
    _, X = simulate_factor_data(3, row_count)
    on_gpu = Autoencoder(4).fit(X)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    on_cpu = Autoencoder(4).fit(X)
    np.testing.assert_allclose(on_gpu.errors_, on_cpu.errors_, atol=1e-4)
    np.testing.assert_allclose(on_gpu.transform(X), on_cpu.transform(X), atol=1e-3)
