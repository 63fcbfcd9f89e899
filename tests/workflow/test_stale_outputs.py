"""No run loses a user's file, or leaves a page or table whose numbers are gone."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.factories import feature_tables
from tests.helpers import read_result_files, run_snakemake

TASK = {"positive": ["AD"], "negative": ["CN"]}
CONFIG = feature_tables.CONFIG | {
    "results": ".",
    "studies": ["isml", "reduction"],
    "features": ["left.csv"],
    "tasks": {"old": TASK},
    "exclude": ["s40"],
    "reduction": {"inner_folds": 2, "methods": ["PCA", "PLS"]},
}
USER_FILES = {
    "model/notes.txt": b"mine",
    "model/README.txt": b"also mine",
    "report.html": b"my page",
}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    directory = feature_tables.write_tables(tmp_path_factory.mktemp("study"))
    (directory / "model").mkdir()
    for name, content in USER_FILES.items():
        (directory / name).write_bytes(content)
    assert "Moved to replaced/" in run_snakemake(directory, CONFIG, "report", "train")
    return directory


@pytest.fixture
def directory(first_run):
    """At one path, since a run knows its inputs by their paths."""
    backup = shutil.copytree(first_run, first_run.with_name("backup"))
    yield first_run
    shutil.rmtree(first_run)
    backup.rename(first_run)


def test_users_files_and_an_earlier_model_are_kept(directory):
    assert (directory / "model/notes.txt").read_bytes() == b"mine"
    (archive,) = (directory / "replaced").iterdir()
    assert {str(name): content for name, content in read_result_files(archive).items()} == {
        name: USER_FILES[name] for name in ("model/README.txt", "report.html")
    }
    old_manifest = (directory / "model/model.json").read_bytes()
    assert "earlier model is kept" in run_snakemake(
        directory, CONFIG | {"train": {"method": "PC"}}, "train"
    )
    assert json.loads((directory / "model/model.json").read_text())["method"] == "PC"
    assert [path.read_bytes() for path in directory.glob("replaced/model-*/model.json")] == [
        old_manifest
    ]
    assert (directory / "model/notes.txt").exists()
    assert (directory / "isml/tables/table1.md").exists()


def test_a_model_that_cannot_be_opened_is_kept_too(directory):
    path = directory / "model/model.json"
    future_manifest = json.loads(path.read_text()) | {"format": 99}
    path.write_text(json.dumps(future_manifest))
    run_snakemake(directory, CONFIG | {"train": {"method": "PC"}}, "train")
    assert [json.loads(p.read_text()) for p in directory.glob("replaced/*/model/model.json")] == [
        future_manifest
    ]


def test_after_a_change_nothing_of_the_old_results_is_left(directory):
    (directory / "isml/tables/mine.md").write_text("mine")
    config, metrics = (
        CONFIG | {"tasks": {"new": TASK}},
        (directory / "isml/metrics.tsv").read_bytes(),
    )
    run_snakemake(directory, config, "isml/predictions.tsv")
    remaining = {
        str(path.relative_to(directory)) for path in directory.glob("[ir][se][md]*/**/*.*")
    }
    expected = {f"isml/{name}.tsv" for name in ("predictions", "tuning", "metrics", "splits/new")}
    assert remaining == expected | {"isml/tables/mine.md"}
    assert not (directory / "report.html").exists()
    assert [path.read_bytes() for path in directory.glob("replaced/*/isml/metrics.tsv")] == [
        metrics
    ]


def test_run_keeps_the_studies_that_it_does_not_invalidate(directory):
    before = [read_result_files(directory / name) for name in ("isml", "reduction")]
    (directory / "mine.py").write_text("from sklearn.naive_bayes import GaussianNB")
    methods = {"primary": {"folds": 2, "methods": {"Mine": {"estimator": "mine.GaussianNB"}}}}
    run_snakemake(directory, CONFIG | methods, "primary/predictions.tsv")
    before.append(read_result_files(directory / "primary"))
    # As the docs show it: with none of the studies' settings.
    minimal_config = {key: CONFIG[key] for key in ("samples", "input", "features", "results")}
    run_snakemake(directory, minimal_config | {"train": {"method": "Stack"}}, "train")
    assert [
        read_result_files(directory / name) for name in ("isml", "reduction", "primary")
    ] == before
    assert (directory / "report.html").exists()
    sheet = directory / "sheet.csv"
    sheet.write_text(sheet.read_text().replace("s2,CN", "s2,AD"))
    output = run_snakemake(directory, minimal_config | {"train": {"method": "Stack"}}, "train")
    assert "settings changed: isml, primary, reduction, report, report.html." in output


def test_a_removed_method_takes_its_table_and_the_report_keeps_the_versions_that_ran(directory):
    record_path = directory / ".records/jobs/classify_folds/old/repeat1-fold1.json"
    record = json.loads(record_path.read_text())
    record["versions"]["scikit-learn"] = "0.1"
    record_path.write_text(json.dumps(record))
    before = (directory / "isml/tables/table1.md").stat().st_mtime_ns
    run_snakemake(directory, CONFIG | {"reduction": {"inner_folds": 2, "methods": ["PCA"]}})
    assert [path.name for path in directory.glob("reduction/tables/accuracy*.md")] == [
        "accuracy_PCA.md"
    ]
    assert (directory / "isml/tables/table1.md").stat().st_mtime_ns == before
    page = (directory / "report.html").read_text()
    assert "scikit-learn 0.1 and " in page
    assert "excluded: no reason given" in page
    assert ">s40" not in page
    assert "[s40" not in page


def test_the_simulation_never_replaces_a_real_study(directory):
    assert "would replace the study" in run_snakemake(directory, {"results": "."}, succeeds=False)
    options = ["--config", "samples=sheet.csv", "--config", "seed=1"]
    output = run_snakemake(directory, {}, *options, succeeds=False)
    assert "--config samples=sheet.csv seed=1" in output


def test_a_home_that_cannot_be_written_to_and_another_backend_change_nothing(directory):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("XDG_")}
    (directory / "study.json").write_text(json.dumps(CONFIG))
    (directory / "isml/figures/roc.png").unlink()
    command = ["run", "isml/figures/roc.png", "-c1", "--persistence-backend", "db"]
    process = subprocess.run(
        [
            sys.executable,
            "-c",
            "from morphovote.cli.main import main; main()",
            *command,
            "--configfile",
            "study.json",
        ],
        cwd=directory,
        env=environment | {"HOME": str(directory / "sheet.csv")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    assert not (directory / "logs/publish_isml.log").read_text()  # no warning
    assert "Nothing to be done" in run_snakemake(directory, CONFIG, "isml/figures/roc.png")


def test_edited_output_survives_a_forced_run(directory):
    (directory / "isml/tables/table1.md").write_text("my edit")
    run_snakemake(directory, CONFIG, "isml/tables/table1.md", "--force")
    assert (directory / "isml/tables/table1.md").read_text() != "my edit"
    copies = directory.glob("replaced/*/isml/tables/table1.md")
    assert [path.read_text() for path in copies] == ["my edit"]


def test_touch_marks_outdated_results_as_up_to_date(directory):
    config, before = CONFIG | {"seed": 1}, read_result_files(directory / "isml")
    run_snakemake(directory, config, "isml/metrics.tsv", "--touch")
    assert "Nothing to be done" in run_snakemake(directory, config, "isml/metrics.tsv")
    assert read_result_files(directory / "isml") == before
