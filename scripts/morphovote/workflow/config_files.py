"""Settings that YAML or Snakemake would drop without a word."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import yaml


def find_repeated_keys(path: Path) -> list[str]:
    """YAML keeps only the last of two equal keys, such as a second `exclude` line."""
    with suppress(yaml.YAMLError):  # Snakemake also takes JSON that is no YAML
        return list(_search_node(yaml.compose(path.read_bytes())))
    return []


def _search_node(node: yaml.Node) -> Iterator[str]:
    names = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if (name := str(key.value).casefold()) in names:
            yield f"line {key.start_mark.line + 1} sets `{key.value}` again. Join the two."
        names.add(name)
        yield from _search_node(value)


def find_repeated_options(argv: Sequence[str]) -> list[str]:
    """Of two `--config` or two `--configfile`, Snakemake keeps only the last."""
    argv, errors = [p for arg in argv for p in re.sub("^(--[a-z]+)=", "\\1\0", arg).split("\0")], []
    for names in (("--config", "-C"), ("--configfile", "--configfiles")):
        starts = [index + 1 for index, argument in enumerate(argv) if argument in names]
        values = [v for s in starts for v in takewhile(lambda a: not a.startswith("-"), argv[s:])]
        if len(starts) > 1:
            command = shlex.join([names[0], *values])
            errors.append(f"a second {names[0]} would drop the first. Give one:\n{command}")
    return errors
