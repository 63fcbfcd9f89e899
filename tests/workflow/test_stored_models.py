"""End-to-end predictions of models that earlier releases trained on real scans."""

import pytest

from morphovote.io.tsv import read_tsv
from tests.helpers import run_snakemake


@pytest.mark.parametrize(
    ("model_name", "tolerance"), [("format_1_images", 0.1), ("format_3_stack", 0.05)]
)
def test_stored_model_reproduces_its_scores(model_name, tolerance, real, tmp_path):
    (path,) = real(f"models/{model_name}/expected.tsv")
    expected = read_tsv(path)
    rows = [f"{subject},{real(f'cohort/{subject}_*')[0]}\n" for subject in expected["subject"]]
    (tmp_path / "s.csv").write_text("subject,image\n" + "".join(rows))
    config = {"samples": "s.csv", "input": "brain", "model": str(path.with_name("model"))}
    run_snakemake(tmp_path, config, "results/predict/predictions.tsv")
    actual = read_tsv(tmp_path / "results/predict/predictions.tsv")
    for column in expected.columns.drop("subject"):
        assert actual[column].tolist() == pytest.approx(expected[column].tolist(), abs=tolerance)
