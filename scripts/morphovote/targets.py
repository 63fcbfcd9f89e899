"""The kinds of target, each with its encoding, inner score, prediction columns and metrics.

Class labels count from 0. Scores are shaped (..., subjects), or for more than two classes
(..., subjects, classes). Result tables identify the kind in the column `classes`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from morphovote.stats.calibration import Calibration
from morphovote.stats.confidence_intervals import (
    Interval,
    compute_auc_interval,
    compute_log_interval,
    compute_newcombe_interval,
    compute_wilson_interval,
)
from morphovote.stats.influence_functions import (
    Estimate,
    average_estimates,
    estimate_auc,
    estimate_mean,
)

MAX_STRATA, MIN_STRATUM_SIZE = 5, 10


@dataclass(frozen=True)
class Target(ABC):
    class_count: int
    is_classification: ClassVar[bool]
    label_dtype: ClassVar[type]
    # Those in which methods are compared: the one that ranks them, and one that is free of units.
    primary_metrics: ClassVar[list[str]]
    greater_is_better: ClassVar[bool]  # in the first
    baseline: ClassVar[str] = "ridge"  # the baselines' estimator

    @staticmethod
    @abstractmethod
    def accepts_count(class_count: int) -> bool: ...

    @property
    @abstractmethod
    def chance_levels(self) -> dict[str, float]:
        """By metric. The first decides whether a result is above chance."""

    @abstractmethod
    def assign_strata(self, truth: pd.Series, is_grouped: bool) -> pd.Series:
        """Return the integer codes by which the splits are stratified."""

    @abstractmethod
    def make_contrast(self, y: np.ndarray) -> np.ndarray:
        """Return design columns, of which the last measures the target's effect on a feature."""

    @abstractmethod
    def predict_labels(self, scores: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def compute_loss(self, y: np.ndarray, scores: np.ndarray, pooled_y: np.ndarray) -> np.ndarray:
        """Return what one inner fold subtracts from a perfect score of 1 over `pooled_y`."""

    @abstractmethod
    def estimate_metrics(self, rows: pd.DataFrame) -> dict[str, Estimate]:
        """Return the metrics of one method's predictions in one repeat."""

    @abstractmethod
    def compute_intervals(self, rows: pd.DataFrame, means: pd.DataFrame) -> dict[str, Interval]:
        """`means` holds each metric's `value`, `variance` and design `factor` over the repeats."""

    @property
    def score_columns(self) -> dict[int, str]:
        """By the label that a high value of each one predicts."""
        return {1: "score"}

    def encode_labels(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return centred regression targets, shaped (subjects, outputs), and the scores' offset."""
        mean = (Y := np.asarray(y, float)[:, None]).mean(axis=0)
        return Y - mean, mean * (not self.is_classification)

    def decode_outputs(self, outputs: np.ndarray) -> np.ndarray:
        """Return the scores for regression outputs shaped (..., outputs)."""
        return outputs[..., 0]

    def fit_calibration(self, scores: np.ndarray, y: np.ndarray) -> Calibration | None:
        return None

    def make_columns(self, scores: np.ndarray, calibration: Any = None) -> dict[str, np.ndarray]:
        """Return the columns of predictions.tsv."""
        return {"score": scores, "predicted": self.predict_labels(scores)}


class RegressionTarget(Target):
    """Its inner score is R²."""

    is_classification, label_dtype = False, float
    primary_metrics, greater_is_better = ["mae", "r2"], False

    @staticmethod
    def accepts_count(class_count: int) -> bool:
        return class_count == 0

    @property
    def chance_levels(self) -> dict[str, float]:
        return {"r2": 0}

    def assign_strata(self, truth: pd.Series, is_grouped: bool) -> pd.Series:
        """Use quantile bins, unless groups leave the splitter no freedom to balance them."""
        count = 1 if is_grouped else np.clip(len(truth) // MIN_STRATUM_SIZE, 1, MAX_STRATA)
        return ((truth.rank(method="first") - 1) * count // len(truth)).astype(int)

    def make_contrast(self, y: np.ndarray) -> np.ndarray:
        return (y / (y.std() or 1))[:, None]

    def predict_labels(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def compute_loss(self, y: np.ndarray, scores: np.ndarray, pooled_y: np.ndarray) -> np.ndarray:
        return np.square(scores - y).sum(axis=-1) / (len(pooled_y) * pooled_y.var() or 1)

    def estimate_metrics(self, rows: pd.DataFrame) -> dict[str, Estimate]:
        errors = rows["predicted"].to_numpy(float) - (y := rows["truth"].to_numpy(float))
        mse, variance = estimate_mean(errors**2), estimate_mean((y - y.mean()) ** 2)
        unexplained, rmse = mse.value / (scale := variance.value or np.nan), mse.value**0.5
        r2_influence = (unexplained * variance.influence_values - mse.influence_values) / scale
        return {
            "mae": estimate_mean(np.abs(errors)),
            "rmse": Estimate(rmse, mse.influence_values / (2 * rmse or 1)),
            "r2": Estimate(1 - unexplained, r2_influence),
        }

    def compute_intervals(self, rows: pd.DataFrame, means: pd.DataFrame) -> dict[str, Interval]:
        values, variances = means["value"], means["factor"] * means["variance"]
        intervals = {m: compute_log_interval(values[m], variances[m]) for m in ("mae", "rmse")}
        low, high = compute_log_interval(1 - values["r2"], variances["r2"])
        return intervals | {"r2": (1 - high, 1 - low)}


class ClassificationTarget(Target):
    """Its inner score is balanced accuracy."""

    is_classification, label_dtype = True, int
    primary_metrics, greater_is_better = ["balanced_accuracy", "auc"], True

    @property
    def chance_levels(self) -> dict[str, float]:
        return {"balanced_accuracy": 1 / self.class_count, "auc": 0.5}

    def assign_strata(self, truth: pd.Series, is_grouped: bool) -> pd.Series:
        return truth

    def make_contrast(self, y: np.ndarray) -> np.ndarray:
        return np.eye(self.class_count)[y, 1:]

    def compute_loss(self, y: np.ndarray, scores: np.ndarray, pooled_y: np.ndarray) -> np.ndarray:
        weights = 1 / (self.class_count * np.bincount(pooled_y)[y])
        return (self.predict_labels(scores) != y) @ weights

    def fit_calibration(self, scores: np.ndarray, y: np.ndarray) -> Calibration:
        return Calibration.fit(scores, y, self.class_count)

    def estimate_metrics(self, rows: pd.DataFrame) -> dict[str, Estimate]:
        y = rows["truth"].to_numpy(float)
        is_correct = (rows["predicted"].to_numpy(float) == y).astype(float)
        recalls = [estimate_mean(is_correct, y == label) for label in range(self.class_count)]
        aucs = [estimate_auc(rows[c].to_numpy(), y == n) for n, c in self.score_columns.items()]
        rates = {"sensitivity": recalls[1], "specificity": recalls[0]} if len(recalls) == 2 else {}
        means = {"balanced_accuracy": average_estimates(recalls), "auc": average_estimates(aucs)}
        return {"accuracy": estimate_mean(is_correct)} | rates | means

    def compute_intervals(self, rows: pd.DataFrame, means: pd.DataFrame) -> dict[str, Interval]:
        by_class = (rows["predicted"] == rows["truth"]).groupby(rows["truth"])
        recalls, counts = by_class.agg(["mean", "size"]).reindex(range(self.class_count)).values.T
        # Each class's effective size, by metric.
        sizes = {m: counts / rows["repeat"].nunique() / f for m, f in means["factor"].items()}
        values, size = means["value"], sizes["auc"].mean()
        return {
            "accuracy": compute_wilson_interval(values["accuracy"], sizes["accuracy"].sum()),
            "balanced_accuracy": compute_newcombe_interval(
                [*recalls], [*sizes["balanced_accuracy"]]
            ),
            "auc": compute_auc_interval(np.array(values["auc"]), size, (len(counts) - 1) * size),
        }


class BinaryTarget(ClassificationTarget):
    baseline = "SVM"

    @staticmethod
    def accepts_count(class_count: int) -> bool:
        return class_count == 2

    def predict_labels(self, scores: np.ndarray) -> np.ndarray:
        return (scores > 0).astype(int)

    def make_columns(self, scores: np.ndarray, calibration: Any = None) -> dict[str, np.ndarray]:
        columns = {"score": scores, "predicted": (calibration or self).predict_labels(scores)}
        if calibration:
            columns["probability"] = calibration.predict_proba(scores)[:, 1]
            columns["threshold"] = np.full(len(scores), calibration.priors[1])
        return columns


class MulticlassTarget(ClassificationTarget):
    @staticmethod
    def accepts_count(class_count: int) -> bool:
        return class_count > 2

    @property
    def score_columns(self) -> dict[int, str]:
        return {label: f"score_{label}" for label in range(self.class_count)}

    def encode_labels(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Divide each indicator by its class's prevalence, so that all classes count alike."""
        sizes = np.maximum(np.bincount(y, minlength=self.class_count), 1)
        Y = np.eye(self.class_count)[y] / sizes * len(y)
        return Y - Y.mean(axis=0), np.zeros(self.class_count)

    def decode_outputs(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def predict_labels(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=-1)

    def make_columns(self, scores: np.ndarray, calibration: Any = None) -> dict[str, np.ndarray]:
        columns = {"predicted": (calibration or self).predict_labels(scores)}
        columns |= zip(self.score_columns.values(), scores.T, strict=True)
        for label, values in enumerate(calibration.predict_proba(scores).T if calibration else ()):
            columns[f"probability_{label}"] = values
        return columns


TARGET_TYPES: list[type[Target]] = [BinaryTarget, MulticlassTarget, RegressionTarget]
PRIMARY_METRICS = list(dict.fromkeys(m for cls in TARGET_TYPES for m in cls.primary_metrics))
BINARY = BinaryTarget(2)


def make_target(class_count: int) -> Target:
    return next(cls(class_count) for cls in TARGET_TYPES if cls.accepts_count(class_count))


def get_target(rows: pd.DataFrame | Mapping[str, Any]) -> Target:
    """Return the target of one task's splits, predictions or metrics. The default is binary."""
    return make_target(int(next(iter(rows["classes"]))) if "classes" in rows else 2)
