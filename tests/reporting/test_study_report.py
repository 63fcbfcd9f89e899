import base64

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from morphovote.reporting.html import image_embedding
from morphovote.reporting.tables.demographics import make_demographics_table
from morphovote.reporting.text.summary import list_confound_warnings, summarize_tasks


@pytest.mark.parametrize("scan_count", [1, 72, 459, 4590])
def test_gallery_budget_keeps_page_under_30_mb(scan_count):
    budget = image_embedding.allocate_gallery_bytes(scan_count)
    assert len(budget) == min(scan_count, 1142)
    assert sum(budget) * 4 / 3 < 21e6


def test_incompressible_image_fits_max_bytes():
    noise = Image.fromarray(
        np.random.default_rng(0).integers(256, size=(880, 1320), dtype=np.uint8)
    )
    uri = image_embedding.encode_data_uri(noise, 1320, 30_000)
    assert 1000 < len(base64.b64decode(uri.partition(",")[2])) <= 30_000


def test_severity_sorts_by_flag_count_then_template_fit():
    qc = pd.DataFrame({"flags": ["", "a", "", "a,b"], "template_fit": [0.9, 0.95, 0.85, 0.99]})
    assert image_embedding.sort_by_severity(qc).index.tolist() == [3, 1, 2, 0]


def test_group_differences_are_marked_and_produce_warnings():
    subjects = pd.DataFrame(
        {"truth": np.repeat([1, 0], 10), "age": np.arange(80.0, 60, -1), "sex": ["F", "M"] * 10}
    )
    subjects.loc[0, "age"] = np.nan
    _, age, sex = make_demographics_table({"t": (("AD", "CN"), subjects)}).rows
    assert age[1:] == ["age (1 missing)", "75.0 (2.7)", "65.5 (3.0)", "<0.001", "differs"]
    assert sex[1:] == ["sex", "5 F, 5 M", "5 F, 5 M", "1.00", ""]
    table = make_demographics_table(
        {"t": (("AD", "CN"), subjects.assign(mmse=subjects["age"]))}
    ).to_frame()
    for confounds, ending in [([], "can remove that."), (["age"], "each training set.")]:
        (warning,) = list_confound_warnings(table, confounds)
        assert warning.startswith("In t, the groups differ in age, ")
        assert warning.endswith(ending)


def test_summary_reports_prespecified_method_not_best_method():
    def make_metrics(values):
        frame = pd.DataFrame({"task": "t", "method": list(values)})
        for name in ("balanced_accuracy", "auc"):
            for suffix, shift in [("", 0), ("_low", -0.1), ("_high", 0.1)]:
                frame[name + suffix] = np.add(list(values.values()), shift)
        return frame

    tests = pd.DataFrame(
        {
            "task": "t",
            "metric": "balanced_accuracy",
            "method": "ISML",
            "other": ["Age", "Voxels"],
            "difference": [-0.3, 0],
            "p_holm_lead": [0.01, 1],
        }
    )
    (summary,) = summarize_tasks(
        make_metrics({"PC": 0.9, "ISML": 0.55}), make_metrics({"Voxels": 0.55, "Age": 0.85}), tests
    )
    assert summary.figures["Balanced accuracy"] == "0.55 (0.45 to 0.65)"
    assert summary.verdict.startswith(
        "Not clearly above chance. Worse than the best baseline, Age (balanced accuracy 0.85"
    )
