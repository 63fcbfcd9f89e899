"""Random number generators derived from the config's `seed`, and random fold assignment."""

import zlib

import numpy as np

NEVER_HELD_OUT = 0


def make_rng(seed: int, *stream_keys: object) -> np.random.Generator:
    """Return an independent stream for each `stream_keys`, so a new stream changes no other."""
    return np.random.default_rng([seed, *(zlib.crc32(str(key).encode()) for key in stream_keys)])


def assign_folds(
    labels: np.ndarray, always_train: np.ndarray, fold_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each subject's 1-based test fold, or NEVER_HELD_OUT where `always_train` is set.

    Assignment is round-robin, so fold sizes differ by at most one, per class and overall.
    """
    order = rng.permutation(np.flatnonzero(~always_train))
    order = order[np.argsort(labels[order], kind="stable")]
    fold_numbers = np.full(len(labels), NEVER_HELD_OUT)
    fold_numbers[order] = np.arange(len(order)) % fold_count + 1
    return fold_numbers
