"""The rules' source hashes, and the workflow's extension points."""

import os
import re
import shutil

import pytest

from morphovote.io.tsv import read_tsv
from morphovote.workflow import source_hash
from tests.factories import feature_tables
from tests.helpers import PROJECT_DIRECTORY, run_snakemake


def test_every_rule_starts_with_its_own_trigger():
    """With another rule's name, or none, a rule would keep outdated outputs."""
    text = "".join(path.read_text() for path in PROJECT_DIRECTORY.glob("rules/*.smk"))
    names = re.findall(r'as (\w+) with:\s+input:\s+trigger=if_outdated\("\1"\),', text)
    assert len(names) == text.count("use rule ") > 40


@pytest.fixture
def project(tmp_path):
    for name in ("rules", "scripts", "config", "envs", "profiles"):
        shutil.copytree(PROJECT_DIRECTORY / name, tmp_path / "project" / name)
    shutil.copy(PROJECT_DIRECTORY / "Snakefile", tmp_path / "project")
    return tmp_path / "project"


def test_source_hash_follows_imported_code_but_not_its_comments(project, monkeypatch):
    monkeypatch.setattr(source_hash, "SOURCE_ROOT", project / "scripts")
    path, digests = project / "scripts/morphovote/exceptions.py", []
    for addition in ["", "# A comment.\n", '"""A docstring."""\n', "LIMIT = 1\n"]:
        path.write_text(path.read_text() + addition)
        source_hash.parse_module.cache_clear()
        digests.append(source_hash.compute_source_hash.__wrapped__("imaging.register_to_atlases"))
    source_hash.parse_module.cache_clear()
    assert digests[0] == digests[1] == digests[2] != digests[3]


SELECTOR = """
class MeanGapSelector(Selector):
    tuned = ("keep",)

    def __init__(self, keep=3):
        self.keep = keep

    def prepare(self, X, y):
        ranking = np.argsort(-np.abs(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)))
        return lambda keep: ranking[:keep]

    def search(self, grid, best_of):
        return best_of([{"keep": count} for count in grid.counts])
"""
REDUCER = """
class RbfPCA(EigenPCA):
    tuned, values = "gamma", (0.003, 0.03)

    def __init__(self, n_components=None, gamma=1.0):
        super().__init__(n_components)
        self.gamma = gamma

    def _kernel(self, X):
        return np.exp(-self.gamma * cdist(X, self.train_, "sqeuclidean"))
"""


def test_a_new_selector_and_a_new_reducer_each_take_one_class_and_one_line(project, tmp_path):
    package = project / "scripts/morphovote/estimators"
    registry = (package / "registry.py").read_text()
    for module, added, start, line in [
        ("feature_selection", SELECTOR, "SELECTORS = {", '"Gap": "MeanGapSelector",'),
        ("decomposition", REDUCER, "\nREDUCERS = {", '"RBF": ("RbfPCA", "map_coordinates"),'),
    ]:
        (package / f"{module}.py").write_text((package / f"{module}.py").read_text() + added)
        registry = registry.replace(start, start + line)
    (package / "registry.py").write_text(registry)
    config = feature_tables.CONFIG | {"audit": {"shuffles": 1}, "train": {"method": "Gap"}}
    config |= {"features": ["left.csv"], "reduction": {"inner_folds": 2, "methods": ["RBF"]}}
    config["studies"] = ["isml", "reduction"]
    directory = feature_tables.write_tables(tmp_path / "study")
    environment = os.environ | {"PYTHONPATH": str(project / "scripts")}
    run_snakemake(
        directory, config, "all", "audit", "train", project=project, environment=environment
    )
    metrics = read_tsv(directory / "results/audit/metrics.tsv").query("labels == 'true labels'")
    assert metrics.groupby("method")["auc"].min()[["Gap", "RBF"]].min() > 0.9
    assert set(read_tsv(directory / "results/reduction/tuning.tsv")["setting"]) <= {0.003, 0.03}
    assert ">Gap<" in (directory / "results/report.html").read_text()


STUDY = """
from morphovote.studies.base import Study

class RidgeStudy(Study):
    name, label, title, description = "ridge", "Ridge", "The ridge study", "an example"
    is_replication, methods, lead_method = False, ["Ridge"], "Ridge"

    def describe_methods(self):
        return f"{self.describe_design('cross-validation')}."
"""
JOB = """
from sklearn.linear_model import RidgeClassifier
from morphovote.features.cache import load_summary_views
from morphovote.model_selection.cross_validation import *
from morphovote.model_selection.search import SearchSpace, tune_and_fit

class RidgeMethod(Method):
    def fit_fold(self, data):
        space = SearchSpace(RidgeClassifier(), {"alpha": [100, 1]})
        result = tune_and_fit(space, data.get_features("measures"), data.fold)
        return FoldResult({"predictions": Predictions(result.scores)})

def cross_validate_ridge(*, splits, summaries, context, **tables):
    split = SplitTable.read(splits, context)
    views = load_summary_views(summaries, split.subjects)
    results = cross_validate({"Ridge": RidgeMethod()}, views, split)
    for name, path in tables.items():
        results.write_table(name, path)
"""
RULE = """
use rule python_job as fit_ridge with:
    input:
        trigger=if_outdated("fit_ridge"),
        splits=format_study_path(STUDIES["ridge"], PATHS.splits),
        summaries=format_study_path(STUDIES["ridge"], PATHS.summaries),
    output:
        predictions=get_repeat_path(STUDIES["ridge"], "{batch}_predictions.tsv"),
        tuning=get_repeat_path(STUDIES["ridge"], "{batch}_tuning.tsv"),
    log:
        LOGS / "fit_ridge/{task}/{resampling}{number}-{batch}.log",
    params:
        command=call("evaluation.ridge.cross_validate_ridge", context=get_job_context),
"""


def test_new_study_takes_five_files(project, tmp_path):
    package = project / "scripts/morphovote"
    (package / "studies/ridge.py").write_text(STUDY)
    (package / "jobs/evaluation/ridge.py").write_text(JOB)
    with (project / "rules/evaluation.smk").open("a") as file:
        file.write(RULE)
    with (package / "studies/registry.py").open("a") as file:
        file.write("from morphovote.studies.ridge import *\nSTUDY_TYPES['ridge'] = RidgeStudy\n")
    field = "    ridge: KFoldStudyConfig = KFoldStudyConfig(folds=3)\n"
    source = (package / "config.py").read_text()
    (package / "config.py").write_text(source.replace("    audit: ", f"{field}    audit: "))
    directory = feature_tables.write_tables(tmp_path / "study")
    environment = os.environ | {"PYTHONPATH": str(project / "scripts")}
    config = feature_tables.CONFIG | {"studies": ["ridge"]}
    run_snakemake(directory, config, project=project, environment=environment)
    assert read_tsv(directory / "results/ridge/metrics.tsv")["auc"].item() > 0.9
    assert "The ridge study" in (directory / "results/report.html").read_text()
