import numpy as np
import openpyxl
import pytest

from morphovote.cohort.feature_tables import read_feature_table
from morphovote.cohort.sample_sheet import read_sample_sheet
from morphovote.exceptions import InputError
from morphovote.io.number_parsing import infer_decimal_mark, parse_number

VALID_TABLE = "subject,volume,thickness,flat\nNA,987,2.5,1\nother,x,,1\n007,1234.5,-3e-2,1\n"
SCAN_KEYS = [("007", ""), ("NA", "")]
EXPECTED_VALUES = [[1234.5, -0.03, 1], [987, 2.5, 1]]
DECIMAL_COMMA_TABLE = VALID_TABLE.replace(",", ";").replace(".", ",")


def read_table_text(tmp_path, text, scan_keys=SCAN_KEYS):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return read_feature_table(tmp_path / "t.csv", scan_keys)


@pytest.mark.parametrize(
    "text",
    [
        VALID_TABLE,
        DECIMAL_COMMA_TABLE,
        DECIMAL_COMMA_TABLE.replace("1234", "1.234").replace("\n", "\r"),
        VALID_TABLE.replace("1234.5", '"1,234.5"').replace("2.5", " 2.5 "),
        "\ufeffsep=;\nThickness, by subject\n\n"
        + DECIMAL_COMMA_TABLE.upper().replace("\n", ";\r\n;;\r\n"),
        VALID_TABLE.replace("subject", "lh.aparc.thickness").replace(",", "\t"),
        VALID_TABLE.replace("subject", "Measure:volume"),
        VALID_TABLE.replace("subject", "rh.BA_exvivo.thickness")
        .replace(",,", ",0,")
        .replace(",", " "),
        *(
            VALID_TABLE.replace("007", name)
            for name in ("7", "7.0", "7/", "sub-007", "subjects/007/")
        ),
        "".join(
            f"{line},{extra}\n"
            for line, extra in zip(VALID_TABLE.split(), ["RID", 1, 2, 3], strict=True)
        ),
        "," + VALID_TABLE.rstrip().replace("\n", "\n1,"),
    ],
)
def test_table_parsing_is_independent_of_file_format(tmp_path, text):
    table = read_table_text(tmp_path, text)
    assert (table.names, table.values) == (["volume", "thickness", "flat"], EXPECTED_VALUES)


def test_workbook_ids_keep_their_number_format(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    worksheet = workbook.create_sheet()
    for row in (
        ["Our study"],
        [],
        ["Subject", "a", "b", "c"],
        [7, *EXPECTED_VALUES[0]],
        [],
        ["NA", *EXPECTED_VALUES[1]],
    ):
        worksheet.append(row)
    worksheet["A4"].number_format = "000"
    workbook.save(tmp_path / "t.xlsx")
    assert read_feature_table(tmp_path / "t.xlsx", SCAN_KEYS).values == EXPECTED_VALUES
    scans = read_sample_sheet(tmp_path / "t.xlsx", has_images=False)
    assert [(scan.name, scan.origin) for scan in scans] == [("007", "line 4"), ("NA", "line 6")]
    workbook.copy_worksheet(worksheet)
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="each of the tabs"):
        read_feature_table(tmp_path / "t.xlsx", SCAN_KEYS)
    assert (
        read_feature_table(tmp_path / f"t.xlsx#{worksheet.title.upper()}", SCAN_KEYS).values
        == EXPECTED_VALUES
    )
    with pytest.raises(InputError, match="has no tab 'lh'"):
        read_feature_table(tmp_path / "t.xlsx#lh", SCAN_KEYS)
    worksheet["B3"] = "Diagnosis"
    workbook.save(tmp_path / "t.xlsx")
    assert read_feature_table(tmp_path / "t.xlsx", SCAN_KEYS).names == ["a", "b", "c"]
    assert "diagnosis" in read_sample_sheet(tmp_path / "t.xlsx", has_images=False)[0].columns
    (tmp_path / "t.xlsx").write_text(VALID_TABLE)
    with pytest.raises(InputError, match="not a readable workbook"):
        read_feature_table(tmp_path / "t.xlsx", SCAN_KEYS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VALID_TABLE.replace("2.5", "x"), "line 2, subject 'NA', column 'thickness': 'x' is not a"),
        (VALID_TABLE.replace("987", "<200"), "column 'volume': '<200' is not a number"),
        (VALID_TABLE.replace("987", "inf"), "'inf' is not a number"),
        ("subject,a,note\n007,1,fine\nNA,2,late\n", "the column 'note' holds no numbers"),
        (VALID_TABLE.replace("007", "S7"), "no row for '007'. Its unused rows have .* 'S7'"),
        (VALID_TABLE.replace("007", "7").replace("other", "07"), "'007' is on lines 3 and 4"),
        ('subject,a,b\n007,"1,200","2,5"\nNA,1345,"3,5"\n', "'1,200' could be a decimal"),
        (VALID_TABLE.replace("other", "007"), "'007' is on lines 3 and 4"),
        (VALID_TABLE.replace("thickness", ""), "column 3 has no heading"),
        ("subject;a\n007;1.234\nNA;987\n", "'1.234' could be a decimal"),
    ],
)
def test_error_names_the_invalid_cell_or_row(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table_text(tmp_path, text)


def test_time_points_are_matched_by_a_column_or_by_the_scans_name(tmp_path):
    scan_keys = [("a", "m0"), ("a", "m6")]
    for text in ("subject,timepoint,x\na,M6,2\na,m0,1\n", "subject,x\na_m6,2\na_m0,1\n"):
        assert read_table_text(tmp_path, text, scan_keys).values == [[1], [2]]
    with pytest.raises(InputError, match="would serve several scans"):
        read_table_text(tmp_path, "subject,x\na,1\n", scan_keys)


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
@pytest.mark.parametrize("seed", range(3))
def test_numbers_round_trip_in_every_locale(marks, seed):
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=50) * 10.0 ** rng.integers(0, 8, 50)).round(seed + 1)
    cells = [f"{value:,}".translate(str.maketrans(",.", marks)) for value in values]
    assert [parse_number(cell, infer_decimal_mark([cells])) for cell in cells] == values.tolist()


def test_ids_that_differ_in_leading_zeros_stay_distinct(tmp_path):
    scan_keys = [("7", ""), ("007", "")]
    assert read_table_text(tmp_path, "subject,x\n007,1\n7,2\n", scan_keys).values == [[2], [1]]
    with pytest.raises(InputError, match="no row for '007'"):
        read_table_text(tmp_path, "subject,x\n7,2\n", scan_keys)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1345", "1,200", "1410"], [1345, 1200, 1410]),
        (["1345", "1.200", "1410"], [1345, 1200, 1410]),
        (["2", "1,200", "3"], [2, 1.2, 3]),
    ],
)
def test_integers_in_a_column_resolve_ambiguous_separators(cells, expected):
    assert [parse_number(cell, infer_decimal_mark([cells])) for cell in cells] == expected


def test_freesurfer_whole_head_volumes_are_metadata(tmp_path):
    text = "lh.aparc.thickness\tlh_a_thickness\tBrainSegVolNotVent\teTIV\teTIV\na\t2\t1e6\t9\t9\n"
    table = read_table_text(tmp_path, text, [("a", "")])
    metadata = [column.name for column in table.columns if column.role == "metadata"]
    assert (table.names, metadata) == (["lh_a_thickness"], ["brainsegvolnotvent", "etiv"])
    assert read_table_text(tmp_path, "subject,eTIV,nWBV\na,1344,0.7\n", [("a", "")]).names == [
        "etiv",
        "nwbv",
    ]


def test_missing_values_stay_nan_and_text_is_one_hot_encoded(tmp_path):
    rows = ["a,1,M", "b,,female", "c,NA,", "d,4,f"]
    (tmp_path / "t.csv").write_text("\n".join(["subject,x,Sex", *rows]))
    scan_keys, nan = [(name, "") for name in "abcd"], float("nan")
    table = read_feature_table(tmp_path / "t.csv", scan_keys)
    assert table.names == ["x", "sex=F", "sex=M"]
    np.testing.assert_array_equal(table.values, [[1, 0, 1], [nan, 1, 0], [nan] * 3, [4, 1, 0]])
    assert read_feature_table(
        tmp_path / "t.csv", scan_keys[:1], model_features=["sex=F"]
    ).values == [[0]]


@pytest.mark.parametrize(
    "heading",
    ["eTIV", "ICV", "TIV", "EstimatedTotalIntraCranialVol", "ST10CV", "ICV (mm3)", "eTIV.y"],
)
def test_head_size_among_thicknesses_is_metadata_under_any_name(tmp_path, heading):
    names = [f"roi{index}" for index in range(10)]
    text = f"subject,{','.join(names)},{heading}\na,{'2.5,' * 10}1500000\n"
    assert read_table_text(tmp_path, text, [("a", "")]).names == names


@pytest.mark.parametrize(
    "heading",
    ["SubjID", "names", "PTID", "RID", "NACCID", "OASISID", "ID", "sub_id", "Proband", ""],
)
@pytest.mark.parametrize("separator", ",;\t")
def test_key_column_is_found_by_its_values(tmp_path, heading, separator):
    text = f"Our measures\nvolume,{heading},thickness\n2,b,3.5\n1,a,2.5\n"
    table = read_table_text(tmp_path, text.replace(",", separator), [("a", ""), ("b", "")])
    assert (table.names, table.values) == (["volume", "thickness"], [[1, 2.5], [2, 3.5]])


def test_numeric_key_is_never_a_measure_or_a_row_number(tmp_path):
    scan_keys = [("1", ""), ("2", ""), ("3", "")]
    assert read_table_text(tmp_path, "no,RID,ses1\n1,3,2\n2,1,3\n3,2,1\n", scan_keys).values == [
        [3],
        [1],
        [2],
    ]
    with pytest.raises(InputError, match="none of its columns 'index', 'rating' holds"):
        read_table_text(tmp_path, "index,rating\n1,2\n2,3\n3,1\n", scan_keys)
    with pytest.raises(InputError, match="'rid' and 'id' both hold"):
        read_table_text(tmp_path, "ID,RID,x\n1,3,5\n2,1,6\n3,2,7\n", scan_keys)


@pytest.mark.parametrize(
    ("heading", "sheet_visit", "table_visits"),
    [
        ("session_id", "ses-M000", ["ses-M048", "ses-M000"]),
        ("VISCODE", "m0", ["m48", "bl"]),
        ("VISCODE2", "m12", ["sc", "M12"]),
        ("Visit", "MR1", ["2", "1"]),
        ("redcap_event_name", "year1", ["baseline", "12m"]),
        ("session_id", "MR1", ["a_MR2", "a_MR1"]),
    ],
)
def test_row_of_another_visit_is_never_joined(tmp_path, heading, sheet_visit, table_visits):
    other, expected = table_visits
    for scan_keys in ([("a", sheet_visit)], [("a", "", sheet_visit)]):
        text = f"subject,{heading},x\na,{other},9\n"
        assert read_table_text(tmp_path, f"{text}a,{expected},1\n", scan_keys).values == [[1]]
        with pytest.raises(InputError, match=f"its column '{heading.lower()}' has those subjects"):
            read_table_text(tmp_path, text, scan_keys)


def test_ambiguous_visits_raise(tmp_path):
    with pytest.raises(InputError, match="has those subjects at '0', '1'"):
        read_table_text(tmp_path, "subject,visit,x\na,0,1\na,1,2\n", [("a", "v1")])
    with pytest.raises(InputError, match="holds several visits") as error:
        read_table_text(tmp_path, "subject,VISCODE,x\na,bl,1\nb,m48,2\n", [("a", ""), ("b", "")])
    assert error.value.additions == {"ignore": ["viscode"]}
    assert read_table_text(
        tmp_path, "subject,VISCODE,x\na,bl,1\nb,sc,2\n", [("a", ""), ("b", "")]
    ).names == ["x"]


def test_dash_is_a_level_beside_plus_also_for_a_model(tmp_path):
    scan_keys = [(name, "") for name in "abcd"]
    table = read_table_text(tmp_path, "subject,pet,x\na,+,1\nb,-,-\nc,\u2013,2\nd,+,3\n", scan_keys)
    assert table.names == ["pet=+", "pet=-", "x"]
    np.testing.assert_array_equal(table.values, [[1, 0, 1], [0, 1, np.nan], [0, 1, 2], [1, 0, 3]])
    assert read_feature_table(
        tmp_path / "t.csv", scan_keys[1:2], model_features=table.names[:2]
    ).values == [[0, 1]]


def test_declared_codes_follow_the_tables_decimal_mark(tmp_path):
    (tmp_path / "t.csv").write_text(
        "subject;x;y\na;88,8888;9.999\nb;3,5;1.200,5\nc;Refused;9,999\n"
    )
    codes = {"x": [88.8888, "refused"], "y": ["9999"]}
    table = read_feature_table(tmp_path / "t.csv", [(n, "") for n in "abc"], missing_values=codes)
    np.testing.assert_array_equal(table.values, [[np.nan] * 2, [3.5, 1200.5], [np.nan, 9.999]])
    assert [column.missing_count for column in table.columns] == [0, 2, 1]


def test_redcap_event_matches_its_visit_and_repeated_rows_cannot_ignore_it(tmp_path):
    text = "subject,redcap_event_name,x\na,month_12_arm_1,1\na,baseline_arm_1,2\n"
    assert read_table_text(tmp_path, text, [("a", "baseline")]).values == [[2]]
    with pytest.raises(InputError, match="spell the visits alike") as error:
        read_table_text(tmp_path, text, [("a", "intake")])
    assert not error.value.additions.get("ignore")
