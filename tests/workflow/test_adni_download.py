"""End-to-end run on a synthetic ADNI download that contains real head scans."""

import gzip
import re

import pytest

from morphovote.cli.main import main
from morphovote.io.tsv import read_tsv
from tests.factories.adni import format_ptid
from tests.factories.adni_images import write_download
from tests.factories.dicom import IDENTITY
from tests.helpers import parse_job_counts, read_result_files, run_snakemake
from tests.reporting.browser import (
    check_report,
    get_page_text,
    is_in_viewport,
    iterate_widths,
    open_page,
)

CONFIG = {
    "samples": "samples.tsv",
    "features": ["samples.clinical.tsv"],
    "studies": ["primary"],
    "voxel_mm": 4,
    "confounds": ["field_strength", "model"],
    "exclude": [{format_ptid(11): f"a twin of {format_ptid(2)}"}],
}


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory, real):
    directory = tmp_path_factory.mktemp("adni")
    write_download(directory, real("lifespan/*.nii.gz")[:11], ["CN"] * 5 + ["Dementia"] * 6)
    original_files = read_result_files(directory / "ADNI")
    arguments = ["--clinical", directory / "ADNIMERGE.csv", "--out", directory / "samples.tsv"]
    main(["import", "adni", str(directory / "ADNI"), "--visits", "m0", *map(str, arguments)])
    sheet = read_tsv(directory / "samples.tsv")
    assert sheet["image_id"].tolist() == list(range(100, 1200, 100))
    sheet.drop(columns="model").to_csv(directory / "samples.tsv", sep="\t", index=False)
    assert parse_job_counts(run_snakemake(directory, CONFIG))["convert_dicom"] == 5
    assert read_result_files(directory / "ADNI") == original_files
    return directory


def test_results_contain_scanner_metadata_and_no_identifiers(run_directory):
    qc = read_tsv(run_directory / "results/scans/qc.tsv")
    assert qc["vendor"].tolist()[:4] == ["", "Siemens", "", "GE"]
    splits = read_tsv(run_directory / "results/primary/splits/AD_vs_CN.tsv")
    assert [name for name in splits if "prisma" in name or "strength" in name], list(splits)
    for path in filter(lambda path: path.is_file(), (run_directory / "results").rglob("*")):
        data = (
            gzip.decompress(path.read_bytes())[:999] if path.suffix == ".gz" else path.read_bytes()
        )
        identifiers = [text for text in IDENTITY.values() if len(text) > 6]
        assert not [text for text in identifiers if text[:10].encode() in data], path


def test_modified_dicom_slice_reruns_only_its_scan(run_directory):
    path = next(run_directory.glob(f"ADNI/{format_ptid(2)}/*/*/I200/*9.dcm"))
    path.write_bytes(path.read_bytes())
    jobs = parse_job_counts(run_snakemake(run_directory, CONFIG, "--dry-run"))
    assert jobs["convert_dicom"] == jobs["preprocess_scan"] == 1


def test_report_counts_exclusions_and_omits_subject_ids(run_directory):
    flow = read_tsv(run_directory / "results/report/tables/flow.tsv").set_index("Step")["Subjects"]
    assert flow.filter(regex="^In the").astype(int).tolist() == [12, 11, 10]
    with open_page(run_directory / "results/report.html") as page:
        check_report(page, run_directory / "results")
        text = get_page_text(page)
    for phrase in ("excluded: a twin of [name]", "no diagnosis in the clinical", "dcm2niix (Li"):
        assert phrase in text
    assert re.search(
        r"(?s)Demographics.*mmse.*education.*abeta.*The primary study.*Predictions", text
    )
    assert "may be noise: AD vs. CN" in text  # the labels are arbitrary
    assert "Flagged: 1 of 10 scans" in text
    assert "_S_" not in (run_directory / "results/report.html").read_text()


def test_qc_page_lists_truncated_scan_first(run_directory):
    with open_page(run_directory / "results/scans/qc.html") as page:
        card = page.find_element("css selector", ".gallery figure")
        card.find_element("tag name", "button").click()
        assert page.find_element("id", "name").get_property("value") == f"{format_ptid(1)}_m0"
        assert page.find_element("id", "about").text.startswith("cut_off")
        for _ in iterate_widths(page):
            assert is_in_viewport(page, page.find_element("id", "large"))
