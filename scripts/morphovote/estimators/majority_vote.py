"""Majority voting across views."""

import numpy as np


def combine_votes(decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores and 0/1 labels for decision values shaped (views, subjects).

    The score is the mean decision value, which also breaks a tied vote.
    """
    score = decisions.mean(axis=0)
    margin = 2 * (decisions > 0).sum(axis=0) - len(decisions)
    return score, (np.where(margin == 0, score, margin) > 0).astype(int)
