"""Detect feature columns that leak the target, or that are row identifiers."""

import numpy as np

# A rating or category that agrees this well with the label is most likely its source.
MAX_RATING_LEVELS, RATING_LIMIT = 10, 0.9
# A longer scale is a rating too if one class sits at its floor, as controls do on the CDR's sum.
MIN_FLOOR_FRACTION = 0.9
# A continuous measure may legitimately come close, as the MMSE does.
MEASURE_LIMIT, MIN_CLASS_SIZE = 0.99, 30
MIN_SEPARATION_STD = 8  # between the classes' means; convincing at any sample size
# Both must be exceeded by the difference in the classes' missing fractions.
MAX_MISSING_DIFFERENCE, MAX_MISSING_Z = 0.4, 3.1
MAX_MISSING_CORRELATION = 0.4
MIN_ROWS = 10


def describe_leakage(
    values: np.ndarray, is_category: bool, labels: np.ndarray, class_count: int
) -> str | None:
    """Return how the column alone predicts the target, if that is implausibly well.

    `values` holds numbers, or a category's level indices; NaN is missing. `class_count` is 0 for
    a regression.
    """
    if not class_count:
        return _describe_regression_leakage(values, is_category, labels)
    for in_class in (labels == label for label in range(class_count == 2, class_count)):
        if 0 < in_class.sum() < len(in_class):
            accuracy, is_leak = score_column(values, in_class.astype(int), is_category)
            if cause := _describe_missingness(np.isnan(values), in_class):
                return cause
            if is_leak:
                return f"balanced accuracy {accuracy:.2f} alone"
    return None


def _describe_missingness(is_missing: np.ndarray, in_class: np.ndarray) -> str | None:
    class_rate, other_rate = is_missing[in_class].mean(), is_missing[~in_class].mean()
    rate = is_missing.mean()
    variance = rate * (1 - rate) * (1 / in_class.sum() + 1 / (~in_class).sum())
    if abs(class_rate - other_rate) <= max(MAX_MISSING_DIFFERENCE, MAX_MISSING_Z * variance**0.5):
        return None
    return f"missing for {class_rate:.0%} of one class and {other_rate:.0%} of the others"


def _describe_regression_leakage(
    values: np.ndarray, is_category: bool, targets: np.ndarray
) -> str | None:
    is_missing = np.isnan(values)
    correlation = _compute_abs_correlation(is_missing, targets)
    if correlation > max(MAX_MISSING_CORRELATION, MAX_MISSING_Z / len(targets) ** 0.5):
        return f"being missing correlates with it at {correlation:.2f}"
    values, targets = values[~is_missing], targets[~is_missing]
    if is_category:
        indices = np.unique(values, return_inverse=True)[1]
        values = (np.bincount(indices, targets) / np.bincount(indices))[indices]
    # The ranks reveal any monotone transform, such as a logarithm.
    ranks = (np.searchsorted(np.sort(column), column) for column in (values, targets))
    correlation = max(_compute_abs_correlation(values, targets), _compute_abs_correlation(*ranks))
    return f"correlation {correlation:.2f} alone" if correlation >= MEASURE_LIMIT else None


def _compute_abs_correlation(first: np.ndarray, second: np.ndarray) -> float:
    is_defined = len(first) >= MIN_ROWS and first.std() * second.std() > 0
    return abs(np.corrcoef(first, second)[0, 1]) if is_defined else 0


def score_column(
    values: np.ndarray, labels: np.ndarray, is_category: bool = False
) -> tuple[float, bool]:
    """Return the balanced accuracy of the best rule on the column, and whether it is a leak."""
    levels, indices = np.unique(values, return_inverse=True)  # NaN is one level, the last
    sizes = np.bincount(labels, minlength=2)
    counts = np.array([np.bincount(indices[labels == n], minlength=len(levels)) for n in (0, 1)])
    fractions = counts / sizes[:, None]
    is_observed = ~np.isnan(levels)
    differences = np.r_[0, np.cumsum((fractions[0] - fractions[1])[is_observed])]
    # A threshold splits the observed values, and the missing ones go to their commoner class.
    separation = np.abs(2 * differences - differences[-1]).max() + abs(differences[-1])
    accuracy = 0.5 if is_category else 0.5 + separation / 4
    has_shared_levels = len(levels) <= len(values) / 5
    has_floor = np.sort(fractions[:, is_observed])[:, -2:].sum(axis=1).max() >= MIN_FLOOR_FRACTION
    is_short = len(levels) <= MAX_RATING_LEVELS
    if is_category or (has_shared_levels and is_short) or (has_floor and sizes.min() >= MIN_ROWS):
        # Each level votes without the subject itself, or rare levels would look informative.
        margins = (counts - 1) / np.maximum(sizes - 1, 1)[:, None] - fractions[::-1]
        accuracy = max(accuracy, np.sum(fractions * (1 + np.sign(margins)) / 2) / 2)
        is_exact = has_shared_levels and not counts.min(axis=0).any() and sizes.min() >= 5
        return accuracy, bool(_shrink_accuracy(accuracy, sizes) >= RATING_LIMIT or is_exact)
    if accuracy < 1 - 1e-9:
        return accuracy, _shrink_accuracy(accuracy, sizes) >= MEASURE_LIMIT
    if sizes.min() >= MIN_CLASS_SIZE:
        return accuracy, True
    class_values = [values[(labels == n) & ~np.isnan(values)] for n in (0, 1)]
    return accuracy, bool(
        min(map(len, class_values)) >= 5
        and abs(class_values[0].mean() - class_values[1].mean())
        > MIN_SEPARATION_STD * np.mean([group.std() for group in class_values])
    )


def _shrink_accuracy(accuracy: float, sizes: np.ndarray) -> float:
    """Apply Laplace smoothing to each class, to allow for a small cohort's sampling error."""
    return float(np.mean((accuracy * sizes + 1) / (sizes + 2)))


def is_row_identifier(column: np.ndarray, subject_numbers: np.ndarray) -> bool:
    """Return whether `column` is a row counter, or a number in the subjects' IDs.

    Both arguments have one row per subject, in file order.
    """
    size = len(column)
    if size < MIN_ROWS or (column % 1).any() or len(np.unique(column)) < size:
        return False
    steps, span = np.diff(column), np.ptp(column) + 1
    # Measures this dense would have a tie, except with a probability of about 1e-6.
    is_dense = size**2 / (2 * span) > 14 or span == size
    matches_id = (column[:, None] == subject_numbers).all(axis=0).any()
    return bool(is_dense or matches_id or (steps > 0).all() or (steps < 0).all())
