import numpy as np

from morphovote.datasets.simulation import simulate_subject


def simulate_scans(template, group, seed, months=(0,)):
    return list(simulate_subject(template, group, months, 4.0, np.random.default_rng(seed)))


def test_simulation_is_deterministic_per_seed(template):
    first, repeated, other = (simulate_scans(template, "CN", seed)[0] for seed in (0, 0, 1))
    assert np.array_equal(first.data, repeated.data)
    assert np.mean((first.data > 0) != (other.data > 0)) > 0.01
    assert 1200 < first.with_data(first.data > 0).ml < 1800


def test_atrophy_increases_with_disease_stage(template):
    signal = [
        simulate_scans(template, group, 3)[0].data.sum() for group in ("CN", "sMCI", "pMCI", "AD")
    ]
    assert signal == sorted(signal, reverse=True)
    assert signal[0] > signal[-1]
