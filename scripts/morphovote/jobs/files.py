"""Look-up of a rule's files by name, independent of their order."""

from collections.abc import Iterable
from pathlib import Path


def index_by_stem(paths: Iterable[str], parent_count: int = 0) -> dict[str, str]:
    """Key each path by its stem and `parent_count` parent directories: `gm`, or `sub-01/gm`."""
    stems = {path: Path(path.removesuffix(".gz")).with_suffix("") for path in paths}
    return {"/".join(stem.parts[-1 - parent_count :]): path for path, stem in stems.items()}


def get_atlas_paths(paths: list[str], view_name: str) -> dict[str, str]:
    """Return the paths of the atlas `view_name`, keyed by t1, gm and warp."""
    items, prefix = index_by_stem(paths).items(), f"{view_name}_"
    return {name.removeprefix(prefix): path for name, path in items if name.startswith(prefix)}
