"""Entry point of the `morphovote` command."""

import argparse
import shlex
import sys

from morphovote import __version__
from morphovote.cli import import_command
from morphovote.cli.run_command import run_workflow
from morphovote.exceptions import exit_on_input_error


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog="morphovote",
        description="From T1 scans to a classification study. For research only.",
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("run", help="run the workflow: a study, preprocess, train or predict")
    import_command.add_arguments(commands.add_parser("import", help="write a sample sheet"))
    command = next(iter(arguments), None)
    if command not in commands.choices:
        from morphovote.workflow.target_names import TARGETS  # imports every study

        if command == "all" or command in TARGETS:
            parser.error(f"'{command}' is a target. Use: morphovote run {shlex.join(arguments)}")
    with exit_on_input_error():
        if command == "run":
            run_workflow(arguments[1:])
        else:
            import_command.run_import(parser.parse_args(arguments))
