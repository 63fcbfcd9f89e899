"""Phrases that the studies' descriptions and the reports share."""

from collections.abc import Sequence


def join_names(names: Sequence[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
