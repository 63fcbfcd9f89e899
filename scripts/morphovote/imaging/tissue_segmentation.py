"""Tissue segmentation by a hidden Markov random field and mean-field EM (Zhang et al. 2001)."""

import numpy as np
from scipy.special import softmax

from morphovote.imaging.neighborhoods import FACES, make_neighbor_table

CSF, GM, WM = 1, 2, 3
ITERATIONS = 8
NEIGHBOR_WEIGHT = 0.3
# The floor lets intensities override the priors, so that severe atrophy is still segmented.
PRIOR_FLOOR = 0.02


def segment_tissues(
    brain: np.ndarray, mask: np.ndarray, priors: np.ndarray, periventricular: np.ndarray
) -> np.ndarray:
    """Return the labels CSF, GM and WM inside `mask`, and 0 outside.

    `priors` has shape (3, voxels in `mask`). `periventricular` marks the voxels where a grey-matter
    intensity can only be a partial volume of CSF and white matter.
    """
    values = brain[mask].astype(np.float32)
    neighbors = np.ascontiguousarray(make_neighbor_table(mask, FACES).T)
    log_prior = np.log(priors + PRIOR_FLOOR)
    # The last column stands for every neighbour outside the mask, and favours no tissue.
    padded = np.zeros((3, len(values) + 1), np.float32)
    posterior = padded[:, :-1]
    posterior[:] = softmax(4 * log_prior, axis=0)
    for _ in range(ITERATIONS):
        agreement = sum(padded.take(indices, axis=1) for indices in neighbors)
        log_likelihood = _compute_log_likelihood(values, posterior)
        logits = log_likelihood + log_prior + NEIGHBOR_WEIGHT * agreement
        posterior[:] = softmax(logits, axis=0)
    logits[GM - 1, periventricular] = -np.inf
    labels = np.zeros(mask.shape, np.uint8)
    labels[mask] = logits.argmax(axis=0) + 1
    return labels


def _compute_log_likelihood(values: np.ndarray, posterior: np.ndarray) -> np.ndarray:
    """Use Gaussians with a pooled variance, so that no broad class absorbs another's tail."""
    means = (posterior * values).sum(axis=1) / posterior.sum(axis=1)
    squares = np.square(values - means[:, None])
    variance = (posterior * squares).sum() / len(values)
    return squares / (-2 * variance - np.float32(1e-8))
