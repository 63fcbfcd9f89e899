import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from morphovote.features.adaptive_regions import AdaptiveRegions, VoxelGraph
from morphovote.features.views import CoordinateView, GramView, RegionView, TableView
from morphovote.model_selection.cross_validation import FoldData
from morphovote.studies.isml.methods import SelectorSearchSpace
from morphovote.studies.leakage_audit.metrics import (
    BEST_DIMENSION,
    BOTH,
    NO_LEAKAGE,
    REGIONS,
    SELECTION,
    combine_protocols,
    compute_inflation,
)
from morphovote.studies.leakage_audit.protocols import (
    LeakyReducerMethod,
    LeakySelectorMethod,
    make_leaked_view,
)
from tests.factories.cohorts import (
    MASK,
    REDUCER_SETTINGS,
    SELECTOR_SETTINGS,
    get_scores,
    make_fold,
    make_noise_maps,
)

TRUTH, IS_TEST = np.arange(60) % 2, np.arange(60) >= 30


def test_each_leaky_protocol_inflates_auc_on_noise():
    fold, aucs = make_fold(TRUTH, IS_TEST), []
    space = SelectorSearchSpace.from_name("PC", SELECTOR_SETTINGS)
    selector = LeakySelectorMethod(space, "table", pd.Series({1: '{"n_features": 20}'}), TRUTH)
    choices = pd.DataFrame({"parameters": "{}", "dimension": 3}, [fold.number])
    for maps in (make_noise_maps(seed, 60) for seed in range(4)):
        regions = RegionView(maps, AdaptiveRegions(VoxelGraph(MASK), 0.7, 30))
        views = {
            "table": TableView(maps),
            "leaked": make_leaked_view(regions, TRUTH, fold.adjuster),
            "map_coordinates": CoordinateView(GramView(maps.astype(float) @ maps.T)),
        }
        predictions = selector.fit_fold(data := FoldData(fold, views)).predictions["predictions"]
        scores = dict(zip(predictions.variants["protocol"], predictions.scores, strict=True))
        for name in ("PLS", "PCA"):
            reducer = LeakyReducerMethod(name, REDUCER_SETTINGS, choices, TRUTH)
            (scores[name],) = get_scores(reducer.fit_fold(data))
        aucs.append({name: roc_auc_score(TRUTH[IS_TEST], s) for name, s in scores.items()})
    means = pd.DataFrame(aucs).mean()
    assert means.pop("PCA") < 0.62  # it sees the test subjects, but no label
    assert means.index.tolist() == [SELECTION, REGIONS, BOTH, "PLS"]
    assert means.min() > 0.75
    assert make_leaked_view(TableView(maps), TRUTH, fold.adjuster) is None


def make_predictions(predicted, **columns):
    fixed = {"task": "t", "repeat": 1, "fold": 1, "subject": list("abcd"), "truth": [1, 1, 0, 0]}
    return pd.DataFrame(fixed | columns).assign(
        score=np.subtract(predicted, 0.5), predicted=predicted
    )


def test_inflation_is_the_excess_over_the_leakage_free_metric():
    half_correct, three_correct, all_correct = [1, 0, 1, 0], [1, 0, 0, 0], [1, 1, 0, 0]
    votes = [
        make_predictions(predicted, method="PC", protocol=SELECTION, atlas=atlas)
        for atlas, predicted in enumerate([all_correct, half_correct, all_correct])
    ]
    sweep = [
        make_predictions(
            predicted, method="PCA", timepoint="m0", estimator=estimator, dimension=dimension
        )
        for estimator, dimension, predicted in [
            ("CV", 1, half_correct),
            ("fixed", 1, half_correct),
            ("fixed", 2, three_correct),
        ]
    ]
    tables = {
        ("isml", "repeat", "honest"): pd.concat(
            [make_predictions(half_correct, method=m) for m in ("PC", "PC_con")]
        ),
        ("isml", "repeat", "leaked"): pd.concat(votes),
        ("reduction", "shuffle", "honest"): pd.concat(sweep, ignore_index=True),
    }
    metrics = compute_inflation(combine_protocols(tables))
    actual = metrics.set_index(["method", "labels", "protocol"])
    assert actual["balanced_accuracy_inflation"].to_dict() == pytest.approx(
        {
            ("PC", "true labels", NO_LEAKAGE): 0,
            ("PC", "true labels", SELECTION): 0.5,
            ("PCA", "shuffled labels", NO_LEAKAGE): 0,
            ("PCA", "shuffled labels", BEST_DIMENSION): 0.25,
        }
    )
