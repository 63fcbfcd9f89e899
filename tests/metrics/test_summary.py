import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from morphovote.metrics.summary import compute_mean_roc, summarize_predictions


def make_predictions(seed):
    rng = np.random.default_rng(seed)
    truth = np.tile(np.arange(30) % 3 == 0, 2).astype(int)
    score = np.round(truth + rng.normal(size=60), 0 if seed % 2 else 6)  # odd seeds have ties
    return pd.DataFrame(
        {
            "method": "m",
            "repeat": np.repeat([1, 2], 30),
            "fold": 1,
            "truth": truth,
            "score": score,
            "predicted": score > 0.5,
        }
    )


@pytest.mark.parametrize("seed", range(6))
def test_metrics_match_sklearn_averaged_over_repeats(seed):
    table = make_predictions(seed)
    expected = [
        {
            "accuracy": metrics.accuracy_score(rows.truth, rows.predicted),
            "sensitivity": metrics.recall_score(rows.truth, rows.predicted),
            "specificity": metrics.recall_score(rows.truth, rows.predicted, pos_label=0),
            "balanced_accuracy": metrics.balanced_accuracy_score(rows.truth, rows.predicted),
            "auc": metrics.roc_auc_score(rows.truth, rows.score),
            "false_positive": metrics.confusion_matrix(rows.truth, rows.predicted)[0, 1],
        }
        for _, rows in table.groupby("repeat")
    ]
    actual = summarize_predictions(table, ["method"]).iloc[0]
    for name, value in pd.DataFrame(expected).mean().items():
        assert actual[name] == pytest.approx(value)
    fpr, tpr = compute_mean_roc(table)
    assert np.trapezoid(tpr, fpr) == pytest.approx(actual["auc"], abs=1e-6)
