"""The QC page's controls, in a browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from morphovote.io.tsv import write_tsv
from morphovote.jobs.reporting.qc_report import write_qc_report
from tests.reporting.browser import is_in_viewport, iterate_widths, open_page

SPECIAL_NAME = "007 #'\"<i x>&%"


def write_qc_page(directory, count):
    names = [SPECIAL_NAME, *(f"s{number}" for number in range(1, count))]
    qc = pd.DataFrame({"scan": names, "template_fit": np.linspace(0.95, 0.8, count)})
    qc = qc.assign(gm_ml=500 + np.arange(count) * 7 % count, brain_ml=1400, same_as="", sha256="0")
    write_tsv(
        qc.assign(flags=["bad_mask,cut_off", "cut_off", *[""] * (count - 2)]), directory / "qc.tsv"
    )
    Image.linear_gradient("L").resize((1320, 880)).save(directory / "qc.jpg")
    for name in names:
        (directory / name).mkdir()
        shutil.copy(directory / "qc.jpg", directory / name)
    write_qc_report(
        qc=directory / "qc.tsv", checksums=directory / "qc.tsv", page_path=directory / "qc.html",
        mosaics=[str(directory / name / "qc.jpg") for name in names], atlases=[], figures=[],
        captions={"simulated": False}, excluded={"excluded_scan": "motion"}, accepted=[],
        accept_entries=["mmse"],
    )  # fmt: skip
    return directory / "qc.html"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with open_page(write_qc_page(tmp_path_factory.mktemp("qc"), 20)) as page:
        yield page


def get_visible_names(page):
    return page.execute_script(
        "return [...gallery.children].filter(c => !c.hidden).map(c => c.dataset.name)"
    )


def test_summary_reports_flag_counts_and_thresholds(page):
    page.find_element("css selector", "#limits summary").click()
    text = page.find_element("tag name", "main").text
    for phrase in ("Flagged: 2 of 20 scans. Failed: 1.", "Atrophy lowers", "over 0.08"):
        assert phrase in text
    assert not page.find_elements("tag name", "i")


def test_gallery_sorts_and_filters(page):
    sort_menu, filter_menu = (Select(page.find_element("id", name)) for name in ("sort", "filter"))
    assert get_visible_names(page)[:3] == [SPECIAL_NAME, "s1", "s19"]
    sort_menu.select_by_visible_text("gm_ml")
    assert get_visible_names(page)[:3] == [SPECIAL_NAME, "s3", "s6"]
    for name, expected in [("failed", [SPECIAL_NAME]), ("cut_off", [SPECIAL_NAME, "s1"])]:
        filter_menu.select_by_visible_text(name)
        assert get_visible_names(page) == expected
    filter_menu.select_by_visible_text("all")
    page.find_element("id", "search").send_keys("S19")
    assert get_visible_names(page) == ["s19"]
    page.refresh()


def test_checkboxes_generate_config_lines(page):
    for checkbox in page.find_elements("css selector", ".gallery input")[:2]:
        page.execute_script("arguments[0].click()", checkbox)
    lines = [page.find_element("id", key).get_property("value") for key in ("exclude", "accept")]
    assert yaml.safe_load("\n".join(lines)) == {
        "exclude": [{"excluded_scan": "motion"}, SPECIAL_NAME, "s1"],
        "accept": ["mmse", SPECIAL_NAME, "s1"],
    }
    clear_checkboxes(page)


def clear_checkboxes(page):
    page.execute_script("for (const box of gallery.querySelectorAll(':checked')) box.click()")


@pytest.mark.parametrize("navigation", ["back", "refresh"])
def test_checkbox_state_persists_after_sorting_and_navigation(page, navigation):
    # An unload listener keeps the page out of the back-forward cache, which would hide the bug.
    page.execute_script("addEventListener('unload', () => {})")
    Select(page.find_element("id", "sort")).select_by_visible_text("gm_ml")
    for checkbox in page.find_elements("css selector", ".gallery input")[1:3]:
        page.execute_script("arguments[0].click()", checkbox)
    if navigation == "back":
        page.get("about:blank")
    getattr(page, navigation)()
    checked = page.find_elements("css selector", ".gallery figure:has(:checked)")
    assert {figure.get_attribute("data-name") for figure in checked} == {"s3", "s6"}
    line = yaml.safe_load(page.find_element("id", "exclude").get_property("value"))
    assert set(line["exclude"][1:]) == {"s3", "s6"}
    clear_checkboxes(page)


def test_viewer_fits_viewport_and_copies_scan_name(page):
    viewer, large = (page.find_element("id", name) for name in ("viewer", "large"))
    for _ in iterate_widths(page):
        for index in (-1, 0):
            button = page.find_elements("css selector", ".gallery button")[index]
            page.execute_script("arguments[0].scrollIntoView({block: 'center'})", button)
            button.click()
            page.execute_async_script("large.decode().then(arguments[0])")
            assert large.get_property("naturalWidth") == 1320
            assert is_in_viewport(page, large)
            viewer.find_element("css selector", "[data-copies]").click()
            ActionChains(page).send_keys(Keys.ESCAPE).perform()
            assert not viewer.is_displayed()
    page.find_element("id", "search").send_keys(Keys.CONTROL, "v")
    assert get_visible_names(page) == [SPECIAL_NAME]
