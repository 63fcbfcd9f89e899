from dataclasses import replace

import pandas as pd
import pytest

from morphovote.io.tsv import read_tsv, write_tsv
from morphovote.qc.flags import compute_flags, is_flagged
from morphovote.reporting.export import apply_captions
from morphovote.reporting.tables.isml import (
    IsmlResults,
    make_comparison_table,
    make_method_table,
    make_published_table,
    make_subclass_table,
)
from morphovote.reporting.tables.rendering import Table

SIMULATED = {"simulated": True, "note": "A note.", "titles": {}}


@pytest.fixture
def results():
    labels_by_method = {"PC": [1, 0, 0, 0, 0], "ISML": [1, 1, 1, 0, 0]}
    predictions = pd.DataFrame(
        {
            "task": "mine",
            "method": method,
            "repeat": 1,
            "fold": i,
            "subject": f"s{i}",
            "truth": int(i < 2),
            "score": label,
            "predicted": label,
        }
        for method, labels in labels_by_method.items()
        for i, label in enumerate(labels)
    )
    tuning = pd.DataFrame(
        {
            "task": "mine",
            "method": "ISML",
            "positive_subclasses": [1, 4],
            "negative_subclasses": 2,
            "clipped": ["", "inner folds"],
        }
    )
    return IsmlResults(predictions, tuning, {"mine": ("pMCI", "CN")}, {"mine": "pMCI_vs_CN"}, False)


def test_method_table_formats_percentages_and_bolds_best_method(results):
    table = apply_captions(make_method_table(results), SIMULATED)
    assert table.rows == [["PC", "80.00", "50.00", "100.00"], ["ISML", "80.00", "100.00", "66.67"]]
    assert table.bold_cells == {(1, 1), (1, 2), (1, 3)}  # by balanced accuracy, so PC's 100 is not
    for phrase in ("Simulated", "2 pMCI and 3 CN", "inner folds", "never scored", "A note."):
        assert phrase in table.caption
    assert table.headings[0] == "Method (simulated data)"


def test_comparison_table_labels_sources_and_aligns_tasks(results):
    published_rows, (run_row,) = apply_captions(make_comparison_table(results), SIMULATED).sections
    assert {row[1] for row in published_rows} == {"published"}
    assert run_row[1] == "this run, simulated"
    assert run_row[2:] == ["80.00", "100.00", "66.67"]
    assert (
        published_rows[-1][2:]
        == make_published_table(results).rows[-1][1:]
        == ["89.09", "87.66", "90.25"]
    )
    assert "imulated" not in apply_captions(make_published_table(results), SIMULATED).to_markdown()
    incomparable = replace(results, paper_tasks={})
    assert make_comparison_table(incomparable).rows == [["ISML", "this run", *run_row[2:]]]
    assert "ublished" not in make_subclass_table(incomparable).to_markdown()
    assert make_subclass_table(results).rows == [["mine", "pMCI / CN", "2.5", "2.0", "3.1", "2.5"]]


def test_renderers_escape_special_characters():
    table = Table("50% & more", [("", "a_b")], [[[r"<b>|\input{x}"]]])
    assert r"\textless{}b\textgreater{}\textbar{}\textbackslash{}input\{x\}" in table.to_latex()
    assert r"50\% \& more" in table.to_latex()
    assert r"| \<b\>\|\\input{x} |" in table.to_markdown()


def test_tsv_round_trips_names_and_escapes_formulas(tmp_path):
    names = ["007", "NA", "=1+1", "'=x", "-a", 'a"b', ""]
    write_tsv(pd.DataFrame({"subject": names, "score": -1.5}), tmp_path / "t.tsv")
    assert "\n'=1+1\t-1.5\n" in (tmp_path / "t.tsv").read_text()
    assert read_tsv(tmp_path / "t.tsv")["subject"].tolist() == names


def test_compute_flags_raises_each_flag_at_its_threshold():
    valid = {"gm_ml": 700, "brain_ml": 1400, "template_fit": 0.82, "min_jacobian": 0.2}
    valid |= {"mask_excess": 0, "mask_deficit": 0.02, "outside_view": 0, "slice_mm": 1.2}
    cases = {
        "": {},
        "poor_fit": {"template_fit": 0.6},
        "bad_mask": {"mask_excess": 0.1},
        "bad_mask,cut_off": {"outside_view": 0.2},
        "loose_mask": {"mask_excess": 0.03},
        "same_person": {"same_as": "b"},
        "folded,odd_volume": {"gm_ml": 300, "min_jacobian": -0.1},
        "cut_off,thick_slices": {"outside_view": 0.02, "slice_mm": 3},
    }
    rows = [valid | {"same_as": ""} | overrides for overrides in cases.values()]
    assert compute_flags(pd.DataFrame(rows)) == list(cases)


def test_is_flagged_ignores_majority_warnings_but_not_failures():
    cells = ["thick_slices,poor_fit"] * 3 + ["thick_slices", "cut_off"]
    assert is_flagged(pd.Series(cells)).tolist() == [True, True, True, False, True]
