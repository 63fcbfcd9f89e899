from dataclasses import replace

import pandas as pd
import pytest

from morphovote.importers.adni.subject_lists import TIMEPOINTS
from morphovote.reporting.plotting.validation_curves import plot_dimension_sweep
from morphovote.reporting.tables import reduction

# Correct predictions out of four subjects (two per class), in each of two repeats.
CORRECT_COUNTS = {
    ("PLS", "MLE", 2): (2, 3),
    ("PLS", "CV", 1): (2, 2),
    ("PLS", "fixed", 1): (2, 2),
    ("PLS", "fixed", 2): (4, 4),
    ("GKPCA", "MLE", 2): (1, 1),
    ("GKPCA", "CV", 1): (3, 3),
    ("GKPCA", "fixed", 1): (3, 3),
    ("GKPCA", "fixed", 2): (4,),  # evaluated in one repeat only
}


@pytest.fixture
def results():
    rows = []
    for (method, estimator, dimension), counts in CORRECT_COUNTS.items():
        for repeat, count in enumerate(counts):
            for subject, truth in enumerate([1, 1, 0, 0]):
                label = truth if subject < count else 1 - truth
                rows.append(["t", "m0", method, estimator, dimension, repeat, truth, label, label])
    names = [
        "task",
        "timepoint",
        "method",
        "estimator",
        "dimension",
        "repeat",
        "truth",
        "score",
        "predicted",
    ]
    dimensions = pd.DataFrame(
        {"task": "t", "timepoint": "m0", "estimator": "MLE", "dimension": [2, 5], "clipped": ""}
    )
    return reduction.ReductionResults(
        pd.DataFrame(rows, columns=names).assign(fold=1), dimensions, dimensions, ["t"]
    )


def test_tables_list_run_and_published_values(results):
    table = reduction.make_accuracy_table(results, "PLS")
    assert table.headings[2:4] == ["This run m0", "Published its own four time points"]
    assert table.rows[0] == ["t", "MLE", "0.62", "0.79, 0.84, 0.83, 0.85"]
    assert reduction.make_dimension_table(results).rows == [["t", "MLE", "3.5", "31, 38, 33, 30"]]
    assert [row[1:3] for row in reduction.make_maxima_table(results).rows] == [
        ["PLS", "1.00"],
        ["GKPCA", "0.75"],
    ]
    assert reduction.make_confusion_table(results).rows[1] == [
        "t",
        "GKPCA",
        "2.0",
        "0.0",
        "1.0",
        "1.0",
    ]


def test_published_columns_align_only_for_matching_timepoints(results):
    frames = {
        name: getattr(results, name).assign(timepoint=TIMEPOINTS["3"])
        for name in ("predictions", "dimensions")
    }
    assert reduction.make_accuracy_table(replace(results, **frames), "PLS").rows[0][2:] == [
        "0.62",
        "0.83",
    ]
    for make_table in (
        reduction.make_dimension_table,
        reduction.make_ranking_table,
        reduction.make_maxima_table,
    ):
        assert "ublished" not in make_table(replace(results, paper_tasks=[])).to_markdown()


def test_sweep_marker_lies_on_curve_at_selected_dimension(results):
    cv_rows = results.predictions.query("estimator == 'CV'").assign(dimension=2)
    curve, marker, *_ = plot_dimension_sweep(results.metrics, cv_rows, "t", False).axes[0].lines
    assert marker.get_xydata().tolist() == [curve.get_xydata()[1].tolist()] == [[2, 1]]


def test_ranking_uses_cv_dimension_not_test_set_maximum(results):
    first, second = reduction.make_ranking_table(results).rows
    assert first[1:8] == ["GKPCA", "1", "0.750", "0.750", "0.750", "0.250", "0.750"]
    assert second[1:] == ["PLS", "2", "0.500", "0.500", "0.500", "0.625", "1.000", "0.831"]


def test_ranking_uses_balanced_accuracy_for_imbalanced_classes(results):
    truth = [1] * 2 + [0] * 18
    labels_by_method = {"PLS": [0] * 20, "GKPCA": [1] * 6 + [0] * 14}
    rows = pd.concat(
        pd.DataFrame({"method": method, "estimator": name, "truth": truth, "predicted": labels})
        for method, labels in labels_by_method.items()
        for name in ("MLE", "CV", "fixed")
    ).assign(task="t", timepoint="m0", dimension=1, repeat=1, fold=1, score=0)
    first, second = reduction.make_ranking_table(replace(results, predictions=rows)).rows
    assert (first[1:5], second[1:5]) == (
        ["GKPCA", "1", "0.889", "0.800"],
        ["PLS", "2", "0.500", "0.900"],
    )
