import pandas as pd
import pytest

from morphovote.cohort.sample_sheet import apply_exclusions, read_sample_sheet
from morphovote.exceptions import InputError
from morphovote.io.tsv import write_tsv

VALID_SHEET = "subject\timage\tdiagnosis\n007\ta b.nii\tCN\nNA\té.nii\tpMCI\n"


def read_sheet_text(tmp_path, text, **options):
    (tmp_path / "sheet").write_bytes(text if isinstance(text, bytes) else text.encode())
    return apply_exclusions(read_sample_sheet(tmp_path / "sheet"), **options)


@pytest.mark.parametrize(
    "text",
    [
        VALID_SHEET,
        VALID_SHEET.replace("\t", ","),
        VALID_SHEET.encode("cp1252"),
        VALID_SHEET.replace("\n", "\r\n").encode("utf-16"),
        VALID_SHEET.replace("subject", "Subject ID")
        .replace("diagnosis", "DX")
        .replace("CN", "Control"),
        VALID_SHEET.replace("\t", " ; "),
        VALID_SHEET.replace("\n", "\r"),
        "\ufeff" + VALID_SHEET.replace("\n", "\r\n"),
        "Our study, 2020\n\n" + VALID_SHEET.replace("\n", "\t\n\t\t\n"),
        VALID_SHEET.replace("subject", "Subject").replace("CN", "nc").replace("pMCI", "PMCI"),
        '"subject","image","diagnosis"\n"007","a b.nii","CN"\n"NA", "é.nii","pMCI"',
    ],
)
def test_sheet_parsing_is_independent_of_file_format(tmp_path, text):
    scans, errors = read_sheet_text(tmp_path, text)
    assert not errors
    assert [(s.name, s.image, s.columns["diagnosis"]) for s in scans] == [
        ("007", tmp_path / "a b.nii", "CN"),
        ("NA", tmp_path / "é.nii", "pMCI"),
    ]


def test_errors_name_every_invalid_row(tmp_path):
    _, errors = read_sheet_text(
        tmp_path, VALID_SHEET + "007\tc\tAD\n../x\td\tAD\ny\te\tLMCI\n\tf\tAD\n", exclude=["z"]
    )
    expected_prefixes = [
        "`exclude` names 'z'",
        "line 4: '007' is already",
        "line 5: the name",
        "line 7: the name",
    ]
    assert [
        error[: len(prefix)] for error, prefix in zip(errors, expected_prefixes, strict=True)
    ] == expected_prefixes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,file\n1,a\n", "no column 'image'.*`input: table`"),
        ("code,image\n1,a\n", "no column 'subject'; line 1 names 'code', 'image'"),
        ("s1,a.nii\ns2,b.nii\n", "no header row"),
        ('"subject,""image"""\n"1,""a"""\n', "each whole line in quotes"),
        ("subject,image\n", "0 rows"),
        ("subject,image,Image\n1,a,b\n", "appears 2 times"),
        ("subject,image\n1,a,b\n", "line 2 has more cells"),
        ('subject,image,note\n1,a,"oops\n2,b,fine\n', "unclosed quote"),
        (VALID_SHEET.encode("utf-32"), "not text in UTF-8"),
        ("subject,image\n" + "1,a\n" * 50_001, "limit of 50,000 rows"),
    ],
    ids=lambda value: value[:12],
)
def test_unreadable_sheet_raises_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_sheet_text(tmp_path, text)


@pytest.mark.parametrize("row", ["a{b},x", "<a>,x", "a\\b,x", ".a,x", "a,x{1}.nii", "a,<x>.nii"])
def test_unsafe_names_and_paths_are_rejected(tmp_path, row):
    (error,) = read_sheet_text(tmp_path, f"subject,image\n{row}\n")[1]
    assert "Rename it" in error


def test_exclude_accepts_scan_and_subject_names(tmp_path):
    text = "subject,timepoint,image\na,m0,1\na,m6,2\nb,m0,3\nb,m6,4\n"
    scans, _ = read_sheet_text(tmp_path, text, exclude=["a", "b_m0"])
    assert [scan.name for scan in scans] == ["b_m6"]


def test_utf_8_is_not_misdetected_as_cp1252(tmp_path):
    (scan,), _ = read_sheet_text(tmp_path, "subject,image,site\ns0,f_ü€ñd.nii,0.287\n")
    assert scan.image.name == "f_ü€ñd.nii"


def test_alias_is_used_only_if_the_standard_name_is_absent(tmp_path):
    (scan,), _ = read_sheet_text(
        tmp_path, "subject,image,Gender,Head Size,eTIV,Age (years)\na,b,F,1,2,70\n"
    )
    assert [scan.columns[name] for name in ("sex", "head_size", "age")] == ["F", "1", "70"]
    (scan,), _ = read_sheet_text(tmp_path, "subject,image,gender,sex\na,b,F,M\n")
    assert scan.columns["sex"] == "M"


def test_escaped_formulas_round_trip(tmp_path):
    write_tsv(pd.DataFrame({"subject": ["=a", "'b"], "amyloid": ["+ve", "-ve"]}), tmp_path / "s")
    scans = read_sample_sheet(tmp_path / "s", has_images=False)
    assert [(s.subject, s.columns["amyloid"]) for s in scans] == [("=a", "+ve"), ("'b", "-ve")]


@pytest.mark.parametrize("key", ["participant_id", "ID", "sub_id", "PTID"])
@pytest.mark.parametrize("visit", ["session_id", "VISCODE", "Visit"])
def test_visit_column_names_the_scans_only_where_subjects_repeat(tmp_path, key, visit):
    header = f"{key},{visit},image\na,m0,1\n"
    assert [scan.name for scan in read_sheet_text(tmp_path, f"{header}a,m12,2\n")[0]] == [
        "a_m0",
        "a_m12",
    ]
    assert [scan.name for scan in read_sheet_text(tmp_path, f"{header}b,m12,2\n")[0]] == ["a", "b"]


def test_formula_in_a_column_of_objects_is_escaped(tmp_path):
    table = pd.DataFrame({"method": ["=cmd", None], "mixed": ["@a", -1]}, dtype=object)
    write_tsv(table, tmp_path / "t")
    assert (tmp_path / "t").read_text().splitlines()[1:] == ["'=cmd\t'@a", "\t-1"]
