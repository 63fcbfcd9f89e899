"""The public API of `import morphovote`."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

import morphovote as mv
from morphovote.estimators.majority_vote import combine_votes
from morphovote.exceptions import InputError
from morphovote.utils.random import assign_folds
from tests.helpers import PROJECT_DIRECTORY

ESTIMATORS = [
    mv.ViewVote(LogisticRegression()) if name == "ViewVote" else getattr(mv, name)()
    for name in mv.__all__
    if name != "load_model"
]
TRANSFORMERS = [estimator for estimator in ESTIMATORS if hasattr(estimator, "transform")]


def make_dataset():
    rng, y = np.random.default_rng(0), np.array(["control", "case"])[np.arange(40) % 2]
    X = pd.DataFrame(rng.normal(size=(40, 6)), columns=list("abcdef"))
    return X.assign(c=X["c"] + 3 * (y == "case")), y


def get_expected_failures(estimator):
    reason = "class_weight is a decision rule, None or 'balanced'; the check passes a dict"
    is_stack = isinstance(estimator, mv.StackClassifier)
    return {"check_class_weight_classifiers": reason} if is_stack else {}


@parametrize_with_checks(
    ESTIMATORS, expected_failed_checks=get_expected_failures, xfail_strict=True
)
def test_estimator_passes_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_estimator_tags_do_not_disable_scikit_learn_checks(estimator):
    assert len(list(estimator_checks_generator(estimator))) > 40


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_docstring_lists_every_parameter_and_only_fitted_attributes(estimator):
    _, *sections = re.split(r"(?:Parameters|Attributes)\n-+\n", type(estimator).__doc__)
    parameters, attributes = (
        ", ".join(re.findall(r"^\w+(?:, \w+)*", section, re.M)).split(", ") for section in sections
    )
    assert set(parameters) == set(estimator.get_params(deep=False))
    X, y = make_dataset()
    assert set(attributes) <= set(vars(clone(estimator).fit(X, y == "case")))


@pytest.mark.parametrize(
    ("estimator", "error", "message"),
    [
        *(
            (clone(estimator).set_params(**{name: value}), error, message.format(name))
            for estimator in ESTIMATORS
            for name in estimator.get_params(deep=False)
            if re.fullmatch("n_(components|features|neighbors)|degree|bins|prefilter|penalty", name)
            for value, error, message in [
                (0, ValueError, "{} == 0, must be >"),
                ("2", TypeError, "{} must be an instance of"),
            ]
        ),
        (mv.MutualInformationRanking(bins=257), ValueError, "bins == 257, must be <= 256"),
        (mv.CompareSelector(class_weights="balanced"), TypeError, "class_weights must be"),
        (mv.SubclassSelector(2), ValueError, "n_subclasses must be a pair of counts; got 2"),
        (mv.SubclassSelector((0, 2)), ValueError, r"n_subclasses\[0\] == 0, must be >= 1"),
        (mv.SubclassSelector((2, 21)), ValueError, r"n_subclasses\[1\] == 21, must be <= 20"),
        (mv.StackRegressor(inner_folds=1), ValueError, "inner_folds == 1, must be >= 2"),
        (mv.StackRegressor([[6]]), ValueError, "views index == 6, must be <= 5"),
        (mv.StackClassifier([[0], []]), ValueError, "views must hold at least one view"),
        (mv.StackClassifier(class_weight="auto"), ValueError, "class_weight must be .* 'auto'"),
        (mv.ViewVote(GaussianNB()), TypeError, "must have a decision_function; got GaussianNB"),
        (mv.ViewVote([RidgeClassifier()], [[0], [1]]), ValueError, "1 estimators for 2 views"),
        (mv.ViewVote(RidgeClassifier(), [["z"]]), ValueError, "does not have"),
    ],
)
def test_fit_rejects_invalid_parameter(estimator, error, message):
    X, y = make_dataset()
    with pytest.raises(error, match=message):
        estimator.fit(X, (y == "case").astype(int))


@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=repr)
def test_transformer_accepts_string_labels_and_names_its_output_columns(estimator):
    X, y = make_dataset()
    actual = clone(estimator).set_output(transform="pandas").fit(X, y).transform(X)
    expected = clone(estimator).fit(X.to_numpy(), y == "control").transform(X.to_numpy())
    np.testing.assert_allclose(np.abs(actual), np.abs(expected), atol=1e-8)
    if re.search("Selector|Ranking", repr(estimator)):
        assert "c" in actual
        pd.testing.assert_frame_equal(actual, X[actual.columns])
    else:
        assert actual.columns[0] == f"{type(estimator).__name__.lower()}0"


def test_view_vote_predicts_the_majority_of_its_views():
    X, y = make_dataset()
    views = [X[["a", "c"]], X[["b"]], X[["d", "e"]]]
    scores = [LogisticRegression().fit(view, y).decision_function(view) for view in views]
    vote = mv.ViewVote(LogisticRegression(), views=[["a", "c"], ["b"], [3, 4]]).fit(X, y)
    assert list(vote.predict(X) == "control") == list(combine_votes(np.array(scores))[1])


def test_view_vote_fits_a_clone_of_each_listed_estimator_to_its_view():
    X, y = make_dataset()
    estimators, views = [LogisticRegression(), RidgeClassifier()], [["a", "c"], ["b"]]
    actual = mv.ViewVote(estimators, views).fit(X, y).score_views(X)
    assert not any(hasattr(estimator, "coef_") for estimator in estimators)
    for scores, estimator, view in zip(actual, estimators, views, strict=True):
        np.testing.assert_allclose(scores, estimator.fit(X[view], y).decision_function(X[view]))


@pytest.mark.parametrize("priors", [(0.85, 0.15), (0.7, 0.2, 0.1)])
def test_balanced_stack_divides_probabilities_by_prevalence(priors):
    rng = np.random.default_rng(0)
    y = rng.choice(len(priors), 1200, p=priors)
    X, train, test = rng.normal(size=(1200, 4)) + np.eye(4)[y], slice(200), slice(200, None)
    default = mv.StackClassifier().fit(X[train], y[train])
    balanced = mv.StackClassifier(class_weight="balanced").fit(X[train], y[train])
    probabilities = default.predict_proba(X[test])
    np.testing.assert_array_equal(balanced.predict_proba(X[test]), probabilities)
    np.testing.assert_array_equal(default.predict(X[test]), probabilities.argmax(axis=1))
    expected = (probabilities / np.bincount(y[train])).argmax(axis=1)
    np.testing.assert_array_equal(balanced.predict(X[test]), expected)
    minority = X[test][y[test] == 1]
    assert np.mean(balanced.predict(minority) == 1) > np.mean(default.predict(minority) == 1) + 0.1


@pytest.mark.parametrize("stack_class", [mv.StackClassifier, mv.StackRegressor])
def test_stack_fit_equals_fit_views_on_the_same_folds(stack_class):
    X, y = make_dataset()
    y = X.pop("f").to_numpy() + X["c"].to_numpy() if stack_class is mv.StackRegressor else y
    columns = [["a", "c"], ["b", "d", "e"]]
    views = [X[names].to_numpy() for names in columns]
    folds = assign_folds(y, np.zeros(len(y), bool), 4, np.random.default_rng(7))
    actual = stack_class(columns, inner_folds=4, random_state=7).fit(X, y)
    expected = stack_class().fit_views(views, y, [folds == fold for fold in np.unique(folds)])
    np.testing.assert_allclose(actual.score_views(views), expected.score_views(views), atol=1e-10)
    np.testing.assert_allclose(actual.view_shares_, expected.view_shares_, atol=1e-10)


def test_import_does_not_load_numpy_or_scikit_learn():
    code = "import sys, morphovote; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "sklearn"} & set(modules)


def test_mypy_resolves_exported_names_to_their_types(tmp_path):
    code = "import morphovote as mv; reveal_type(mv.StackClassifier()); mv.Missing"
    # Without site-packages, mypy analyses only this package, which is several times faster.
    options = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    result = subprocess.run(
        [sys.executable, "-m", "mypy", *options, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(PROJECT_DIRECTORY / "scripts")},
        capture_output=True,
        text=True,
    )
    assert 'type is "morphovote.estimators.stacking.StackClassifier"' in result.stdout
    assert 'Module has no attribute "Missing"' in result.stdout


def test_documented_example_runs():
    text, namespace = (PROJECT_DIRECTORY / "docs/python.md").read_text(), {}
    (code,) = re.findall(r"```python\n(.*?)```", text, re.S)
    exec(code, namespace)
    assert namespace["auc"] > 0.95
    assert "worst concave points" in namespace["selected"]


def test_format_1_model_reproduces_its_scores_and_rejects_invalid_input():
    model = mv.load_model(PROJECT_DIRECTORY / "tests/workflow/model_format_1")
    table = pd.DataFrame({"Thickness": [2, 3], "note": "x"}, ["b", "c"])
    sheet = pd.DataFrame({"age": [70, 60], "site": ["North", "elsewhere"]}, table.index)
    predictions = model.predict([table], sheet)
    assert predictions["score"].to_dict() == {"b": 1.75, "c": -1}
    assert predictions["flags"].tolist() == ["", "new_site"]
    for views, confounds, message in [
        ([table], sheet[::-1], "rows differ"),
        ([table[["note"]]], sheet, "'thickness' is absent, or not numeric"),
        ([table], None, "'age' is absent, or not numeric"),
        ([table * 1000], sheet, "unlike what the model"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(views, confounds)
