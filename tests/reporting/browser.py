"""Helpers that open and check a page in headless Chromium."""

import os
import re
import shutil
from contextlib import contextmanager
from urllib.parse import unquote

import pytest
from selenium import webdriver

WIDTHS = (390, 683, 1366)  # a phone, half of a laptop, a laptop
HEIGHT = 768
CHROMIUM_FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
]  # fmt: skip


@contextmanager
def open_page(path):
    """Yield a driver. On exit, assert no horizontal overflow, console errors or requests."""
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as page:
        resize_viewport(page, WIDTHS[-1])
        page.get(path.absolute().as_uri())
        yield page
        page.execute_script("for (const d of document.querySelectorAll('details')) d.open = true")
        for width in iterate_widths(page):
            assert page.execute_script("return document.documentElement.scrollWidth") <= width
        assert page.execute_script("return performance.getEntriesByType('resource')") == []
        assert page.get_log("browser") == []


def resize_viewport(page, width):
    size = {"width": width, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


def iterate_widths(page):
    for width in WIDTHS:
        resize_viewport(page, width)
        yield width


def is_in_viewport(page, element):
    """Return whether `element` is entirely in the viewport and below the navigation bar."""
    return page.execute_script(
        """const box = arguments[0].getBoundingClientRect();
        const top = arguments[0].closest("dialog") ? 0 : document.querySelector("nav").offsetHeight;
        return box.left >= 0 && box.right <= innerWidth && box.top >= top
            && box.bottom <= innerHeight
        """,
        element,
    )


def check_report(page, results):
    """Assert the layout, link and formatting invariants of every study report."""
    for _ in iterate_widths(page):
        page.execute_script("scrollTo(0, 0)")
        assert is_in_viewport(page, page.find_element("css selector", ".verdict"))
        for link in page.find_elements("css selector", ".contents li > a:first-child"):
            page.execute_script("arguments[0].click()", link)
            assert is_in_viewport(page, page.find_element("css selector", ":target h2"))
    links = page.execute_script(
        "return [...document.querySelectorAll('.files a')].map(a => a.getAttribute('href'))"
    )
    assert links
    assert not [link for link in links if not (results / unquote(link)).is_file()]
    assert not re.search(r"-0\.0+(?!\d)", get_page_text(page))


def get_page_text(page):
    """Return the text, including collapsed sections, except the provenance."""
    return page.execute_script(
        "const main = document.querySelector('main').cloneNode(true);"
        "main.querySelector('#provenance').remove(); return main.textContent"
    )
