"""Stack: ridge regressions that range from all features to the few best, and their blend.

Feature selection wins on a focal effect and loses on a diffuse one. Stack fits both for each view,
and weights them by out-of-fold predictions. The result is linear: one weight for each feature.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from scipy.optimize import nnls
from scipy.special import softmax

from morphovote.stats.calibration import fit_class_offsets
from morphovote.targets import Target

POWERS, PENALTIES = (0, 2, 6, 16), (0.1, 1, 10, 100)
MIN_RELATIVE_WEIGHT = 1e-3  # as a fraction of the largest feature weight
BOOTSTRAP_COUNT, TEMPERATURE = 30, 3


@dataclass(frozen=True)
class StackSolution:
    """A score is `offset`, plus each view's row times its `weights`, plus that view's intercept."""

    weights: list[np.ndarray]  # each (features, outputs)
    intercepts: np.ndarray  # (views, outputs)
    offset: np.ndarray
    oof_scores: np.ndarray  # the training subjects' out-of-fold scores
    view_fractions: np.ndarray  # each view's fraction of their standard deviation

    def compute_outputs(self, views: Sequence[np.ndarray]) -> np.ndarray:
        terms = (X @ weights for X, weights in zip(views, self.weights, strict=True))
        return sum(terms, self.offset + self.intercepts.sum(axis=0))


def solve_stack(
    views: Sequence[np.ndarray],
    y: np.ndarray,
    target: Target,
    validation_masks: Sequence[np.ndarray],
    scale_floors: Sequence[float],
) -> StackSolution:
    """Fit the base learners and their blend. `BaseStack.fit_views` describes the arguments."""
    (Y, offset), groups = target.encode_labels(y), [[view] for view in range(len(views))]
    if len(tables := [view for view, floor in enumerate(scale_floors) if not floor]) > 1:
        groups.append(tables)  # one table may be predictive only when adjusted for another

    def fit_groups(rows: np.ndarray | slice) -> Iterator[tuple[int, int, np.ndarray, np.ndarray]]:
        """Yield the group index, view index, weights and mean for each view of each group."""
        for index, group in enumerate(groups):
            X = np.hstack([views[view][rows] for view in group])
            ends = np.cumsum([views[view].shape[1] for view in group])[:-1]
            arrays = _fit_base_learners(X, Y[rows], scale_floors[group[0]])
            weights, means = (np.split(array, ends) for array in arrays)
            yield from zip([index] * len(group), group, weights, means, strict=True)

    view_outputs = np.zeros((len(views), len(groups), len(POWERS) * len(PENALTIES), *Y.shape))
    for mask in validation_masks:
        for index, view, weights, mean in fit_groups(~mask):
            predictions = np.tensordot(views[view][mask] - mean, weights, 1)
            view_outputs[view, index][:, mask] = predictions.swapaxes(0, 1)
    outputs = view_outputs.sum(axis=0).reshape(-1, *Y.shape)
    centered, Y_centered = outputs.copy(), Y.copy()
    for mask in validation_masks:  # a held-out site's offset says little about a learner's merit
        centered[:, mask] -= centered[:, mask].mean(axis=1, keepdims=True)
        Y_centered[mask] -= Y_centered[mask].mean(axis=0)

    def blend_rows(rows: np.ndarray) -> np.ndarray:
        return _fit_blend(centered[:, rows].reshape(len(centered), -1).T, Y_centered[rows])

    blend, oof = blend_rows(np.ones(len(Y), bool)).reshape(len(groups), -1), np.zeros(Y.shape)
    for mask in validation_masks:  # an in-sample blend would make the probabilities overconfident
        oof[mask] = np.tensordot(blend_rows(~mask), outputs[:, mask], 1)
    contributions = np.einsum("vtmso,tm->vso", view_outputs, blend)
    # The outer folds' scores are pooled, so classification scores need a common scale.
    scale = (contributions.sum(axis=0).std() or 1) if target.is_classification else 1
    if Y.shape[1] > 1:
        factor, offset = fit_class_offsets(oof / scale, y, target.class_count)
        scale /= factor
    view_weights = [np.zeros((X.shape[1], Y.shape[1])) for X in views]
    intercepts, stds = np.zeros((len(views), Y.shape[1])), contributions.std(axis=(1, 2))
    for index, view, weights, mean in fit_groups(slice(None)):
        view_weights[view] += (blended := np.einsum("fmo,m->fo", weights, blend[index] / scale))
        intercepts[view] -= mean @ blended
    oof_scores = target.decode_outputs(oof / scale + offset)
    return StackSolution(view_weights, intercepts, offset, oof_scores, stds / (stds.sum() or 1))


def _fit_base_learners(X: np.ndarray, Y: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Return weights shaped (features, learners, outputs) for centred `X`, and the mean of `X`."""
    mean, Y = X.mean(axis=0, dtype=float).astype(X.dtype), (Y - Y.mean(axis=0)).astype(X.dtype)
    X = X - mean
    std = np.sqrt(np.einsum("sf,sf->f", X, X) / len(X))
    std[std <= 100 * np.finfo(X.dtype).eps * np.abs(mean)] = np.inf
    weights = np.zeros((X.shape[1], len(POWERS), len(PENALTIES), Y.shape[1]), X.dtype)
    if (varies := np.isfinite(std)).any():
        scale = np.maximum(std, floor * np.median(std[varies]))
        scores = np.abs(Y.T @ X / (Y.std(axis=0)[:, None] + 1e-30)).max(axis=0) / scale
        for index, power in enumerate(POWERS):
            relevance = (scores / (scores.max() or 1)) ** power * varies
            selected = np.flatnonzero(relevance > MIN_RELATIVE_WEIGHT)
            factor = np.sqrt(relevance[selected]) / scale[selected]
            factor /= np.linalg.norm(factor * std[selected])
            coefficients = _solve_ridges(X.take(selected, axis=1) * factor, Y)
            weights[selected, index] = factor[:, None, None] * coefficients
    return weights.reshape(len(weights), -1, Y.shape[1]), mean


def _solve_ridges(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Return weights shaped (features, penalties, outputs). A wide `X` is solved in the dual."""
    is_wide = X.shape[1] > len(X)
    gram, rhs = (X @ X.T, Y) if is_wide else (X.T @ X, X.T @ Y)
    solutions = [solve(gram + p * np.eye(len(gram)), rhs, assume_a="pos") for p in PENALTIES]
    stacked = np.stack(solutions, axis=1).astype(X.dtype)
    return np.tensordot(X.T, stacked, 1) if is_wide else stacked


def _fit_blend(outputs: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Return a weight for each column of `outputs`, as the mean of two estimates.

    Non-negative least squares combines complementary learners, and is stabilised by a Bayesian
    bootstrap of the subjects. A softmax of their likelihoods does better on a weak signal.
    """
    rng, y, solutions = np.random.default_rng(0), Y.ravel(), []
    for _ in range(BOOTSTRAP_COUNT):
        root = np.sqrt(rng.exponential(size=len(Y))).repeat(Y.shape[1])
        solutions.append(nnls(outputs * root[:, None], y * root, maxiter=10_000)[0])
    slopes = np.maximum(y @ outputs / np.maximum(np.square(outputs).sum(axis=0), 1e-30), 1e-3)
    errors = np.square(outputs * slopes - y[:, None]).mean(axis=0)
    posterior = softmax(-np.log(errors + 1e-30) * len(Y) / (2 * TEMPERATURE))
    return (np.mean(solutions, axis=0) + posterior * slopes) / 2
