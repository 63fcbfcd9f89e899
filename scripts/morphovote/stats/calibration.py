"""Probabilities from scores shaped (subjects,) for two classes, or else (subjects, classes)."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Calibration:
    """A multinomial logistic fit with one non-negative slope and an offset for each class."""

    slope: float
    offsets: list[float]
    priors: list[float]  # each class's fraction of the training subjects

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray, class_count: int) -> Calibration:
        """Fit to out-of-fold scores, with Platt's smoothing of the labels."""
        from scipy.optimize import minimize  # slow to import while the workflow is parsed
        from scipy.special import log_softmax

        sizes, std = np.bincount(y, minlength=class_count), scores.std() or 1
        confidence, logits = ((sizes + 1) / (sizes + 2))[y, None], _expand_scores(scores) / std
        targets = np.where(np.eye(class_count)[y], confidence, (1 - confidence) / (class_count - 1))

        def compute_loss(params: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(params[0] * logits + params[1:], axis=1)
            errors = np.exp(logs) - targets
            return -np.sum(targets * logs), np.r_[np.sum(errors * logits), errors.sum(axis=0)]

        bounds = [(0, None)] + [(None, None)] * class_count
        solution = minimize(compute_loss, np.zeros(class_count + 1), jac=True, bounds=bounds)
        slope, *offsets = solution.x.tolist()
        return cls(float(slope / std), offsets, (sizes / len(y)).tolist())

    def predict_proba(self, scores: np.ndarray) -> np.ndarray:
        logits = self.slope * _expand_scores(scores) + self.offsets
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def predict_labels(self, scores: np.ndarray) -> np.ndarray:
        """Return the class with the highest probability-to-prior ratio (balanced weighting)."""
        return (self.predict_proba(scores) / self.priors).argmax(axis=1)


def fit_class_offsets(
    scores: np.ndarray, y: np.ndarray, class_count: int
) -> tuple[float, np.ndarray]:
    """Return the slope and offsets that turn out-of-fold `scores` into log-likelihoods.

    A regression's raw scores almost never predict a class that lies between two others.
    """
    calibration = Calibration.fit(scores, y, class_count)
    log_sizes = np.log(np.bincount(y, minlength=class_count).clip(1))
    return max(calibration.slope, 1e-3), calibration.offsets - log_sizes


def _expand_scores(scores: np.ndarray) -> np.ndarray:
    return scores if scores.ndim == 2 else np.outer(scores, [-0.5, 0.5])
