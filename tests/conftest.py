import os

# Set before NumPy is imported: thread oversubscription makes small fits many times slower.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import pytest

from morphovote.imaging.template import build_template
from tests.helpers import find_real_files


@pytest.fixture(scope="session")
def template():
    return build_template()


@pytest.fixture(scope="session")
def real():
    """Return a function that globs MORPHOVOTE_DATA, and skips the test if no file matches."""

    def find_files(pattern):
        return find_real_files(pattern) or pytest.skip(f"MORPHOVOTE_DATA has no {pattern}")

    return find_files


def pytest_collection_modifyitems(items):
    """Schedule the end-to-end tests first: they are the slowest, and the rest balances workers."""
    items.sort(key=lambda item: ("simulated_run" not in item.nodeid, "workflow" not in item.nodeid))
