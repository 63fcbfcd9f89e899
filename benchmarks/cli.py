"""The command line of a benchmark with several parts."""

import argparse
from pathlib import Path


def run_parts(description, **functions):
    """Call `functions[name](directory)` for each part name on the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("directory", type=Path)
    parser.add_argument("parts", nargs="+", choices=functions)
    arguments = parser.parse_args()
    for name in arguments.parts:
        print(f"\n== {name}", flush=True)
        functions[name](arguments.directory.resolve())
