import runpy

import pytest
import yaml

from morphovote.cohort.cohort import Cohort
from morphovote.config import load_config
from morphovote.exceptions import InputError
from morphovote.studies.isml.study import IsmlStudy
from morphovote.studies.reduction.study import ReductionStudy
from morphovote.workflow.config_files import find_repeated_keys
from morphovote.workflow.input_validation import find_plan_errors, validate_inputs
from tests.helpers import PROJECT_DIRECTORY

CONFIG = PROJECT_DIRECTORY / "config"


def read_yaml(path):
    return yaml.safe_load(path.read_text())


def test_generated_files_are_current_and_hold_the_defaults():
    for path, content in runpy.run_path(str(CONFIG / "generate.py"))["render_files"]().items():
        assert path.read_text() == content, "Run `make format`."
    defaults = read_yaml(CONFIG / "config.yaml") | {"samples": "s"}
    assert load_config(defaults) == load_config({"samples": "s"})


def test_simulation_has_its_own_defaults_unless_they_are_overridden():
    config = load_config({"ISML": {"folds": 3}})
    assert (config.input, config.voxel_mm, config.isml.atlases) == ("brain", 3, 3)
    assert load_config({"isml": {"Atlases": 5}}).isml.atlases == 5


def test_a_partial_config_is_merged_and_command_line_text_gets_its_type():
    user = {
        "samples": "s.tsv",
        "class_weights": "False",
        "isml": {"folds": "5", "feature_counts": ["3"]},
    }
    config = load_config(user)
    assert (config.voxel_mm, config.class_weights) == (1.5, False)
    assert (config.isml.folds, config.isml.atlases, config.isml.feature_counts) == (5, 10, [3])


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"isml": {"fold": 5}}, "`isml.fold` is not a setting. Did you mean `folds`?"),
        ({"tasks": {"t": {"colum": "x"}}}, "`tasks.t.colum` is not a setting. Did you mean"),
        ({"splits": {"by": "site"}}, "The settings are group, leave_out, test."),
        ({"splits": "site"}, "a mapping such as {KEY: VALUE}, with keys among group, leave_out"),
        ({"input": "raw"}, "`input`: expected 'head', 'brain', 'gm' or 'table'; got 'raw'."),
        ({"isml": {"features": "1,500"}}, "`isml.features`: expected a valid integer; got '1,500'"),
        ({"primary": {"folds": 1}}, "expected greater than or equal to 2; got 1."),
        ({"seed": True}, "`seed`: expected a valid integer"),
        ({"studies": ["ismll"]}, "'ismll' is not one of primary, isml, reduction"),
        ({"exclude": [7]}, "`exclude.0`: expected text; got 7. Put it in quotes"),
        ({"exclude": [{7: "motion"}]}, "Put it in quotes"),
        ({"tasks": {"t": {"positive": [True], "negative": ["no"]}}}, "Put it in quotes"),
        ({"tasks": {"t": {"positive": ["AD"]}}}, "set both `positive` and `negative`"),
        ({"parcellation": {"image": "a.nii"}}, "`parcellation.names` is required"),
        ({"ignore": ["a", "a"]}, "'a' is listed twice"),
    ],
)
def test_a_wrong_setting_is_named(user, message):
    with pytest.raises(InputError) as error:
        load_config(user)
    assert message in str(error.value)


@pytest.mark.parametrize("path", sorted(CONFIG.glob("papers/*.yaml")), ids=lambda path: path.name)
def test_a_papers_config_is_valid_and_unweighted(path):
    assert load_config(read_yaml(path)).class_weights is False


def load_cohort(tmp_path, rows, **user):
    (tmp_path / "s.csv").write_text("\n".join(["subject,timepoint,diagnosis,image", *rows]))
    return Cohort.from_config(load_config({"samples": str(tmp_path / "s.csv"), **user}))


def test_isml_takes_first_time_points_whatever_the_row_order(tmp_path):
    rows = ["s10,m12,AD,a", "s10,m6,pMCI,b", "s9,m12,NC,c", "s3,m6,,d"]
    for order in (rows, rows[::-1]):
        cohort = load_cohort(tmp_path, order)
        assert [scan.name for scan in cohort.first_scans] == ["s3_m6", "s9_m12", "s10_m6"]
        assert list(IsmlStudy(cohort).tasks) == ["pMCI_vs_CN"]
        assert IsmlStudy(cohort).get_notices() == ["Scans in no task: 1 with diagnosis ''."]
        assert list(ReductionStudy(cohort).scans_by_timepoint) == ["m6", "m12"]
    assert list(IsmlStudy(load_cohort(tmp_path, rows, timepoints=["m12", "m6"])).tasks) == [
        "AD_vs_CN"
    ]


def test_an_unknown_method_and_a_thin_time_point_are_named(tmp_path):
    rows = [f"s{n},m0,{'AD' if n % 2 else 'CN'},a" for n in range(12)] + ["s1,m6,AD,b"]
    errors = ReductionStudy(
        load_cohort(tmp_path, rows, reduction={"methods": ["PCA", "ICA"]})
    ).find_errors()
    assert "names 'ICA'" in errors[0]
    assert [error[:8] for error in errors[1:]] == ["at 'm6',"] * 2
    assert not ReductionStudy(
        load_cohort(tmp_path, rows, reduction={"timepoints": ["m0"]})
    ).find_errors()


def test_an_input_among_the_outputs_is_refused(tmp_path):
    with pytest.raises(InputError, match="would be overwritten"):
        validate_inputs(
            load_cohort(
                tmp_path, ["a,m0,AD,out/scans/a/mask.nii.gz"], results=str(tmp_path / "out")
            )
        )


def test_a_config_means_the_same_however_it_is_spelled():
    clean = {
        "samples": "s",
        "input": "brain",
        "voxel_mm": 1.5,
        "exclude": ["a"],
        "isml": {"folds": 4},
    }
    typed = {
        "Samples": " s",
        "INPUT": "Brain ",
        "voxel_mm": "1,5",
        "exclude": "a",
        "ISML": {"Folds": 4.0},
    }
    assert load_config(typed | {"confounds": None, "splits": "null"}) == load_config(clean)


def test_a_second_exclude_line_is_not_taken_for_the_only_one(tmp_path):
    (tmp_path / "c.yaml").write_text("exclude: [a]\nisml: {folds: 2}\nexclude: [b]\n")
    assert find_repeated_keys(tmp_path / "c.yaml") == ["line 3 sets `exclude` again. Join the two."]


def test_a_confound_must_be_complete_and_not_the_label(tmp_path):
    (tmp_path / "s.csv").write_text("subject;age;cdr\na;70,5;0,0\nb;90+;0,5\n")
    (tmp_path / "t.csv").write_text("subject,x,cdr\na,1,0\nb,2,0.5\n")
    user = {
        "samples": str(tmp_path / "s.csv"),
        "input": "table",
        "features": [str(tmp_path / "t.csv")],
    }
    user |= {"tasks": {"t": {"column": "CDR", "positive": [0.5], "negative": [0]}}}
    cohort = Cohort.from_config(load_config(user | {"confounds": ["Age", "cdr", "site"]}))
    assert list(IsmlStudy(cohort).tasks["t"].get_subject_labels(cohort.scans).values()) == [0, 1]
    errors = "\n".join(map(str, find_plan_errors(cohort, [IsmlStudy(cohort)])))
    causes = [
        "holds a task's labels",
        "line 3, subject 'b', column 'age'",
        "own label",
        "'site' is absent",
        "needs 10",
    ]
    assert [cause for cause in causes if cause not in errors] == []
