"""Input errors, which are printed without a traceback, and the config lines that they suggest."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

MAX_LISTED_ERRORS = 200
MAX_EXAMPLES = 10
CONFIG_HINTS = {
    "missing_values": "To read those values as missing, put this line in the config:",
    "exclude": "To continue without those scans, put this line in the config:",
    "ignore": "To continue without those columns, put this line in the config:",
    "accept": "To keep what you have looked at and found sound, name it in this line instead:",
}

# By key of CONFIG_HINTS: names to add, or (column, code) pairs for missing_values.
ConfigAdditions = Mapping[str, Sequence[Any]]


class InputError(ValueError):
    """An invalid user file or setting. The message names the cause and the remedy."""

    def __init__(self, message: str, **additions: Sequence[Any]) -> None:
        super().__init__(message)
        self.additions = additions


class ScanError(InputError):
    """Errors of individual scans, which `exclude` can remove from the run."""

    def __init__(self, causes: Mapping[str, object]) -> None:
        lines = (f"scan {scan}: {cause}" for scan, cause in causes.items())
        super().__init__("\n".join(lines), exclude=list(causes))


ValidationIssue = str | InputError


def raise_validation_errors(source: object, errors: Sequence[ValidationIssue]) -> None:
    """Raise one InputError that lists the `errors` of `source`, if there are any."""
    if errors:
        shown = list(errors[:MAX_LISTED_ERRORS])
        if len(errors) > MAX_LISTED_ERRORS:
            shown.append(f"and {len(errors) - MAX_LISTED_ERRORS:,} more.")
        lines = (f"  - {error}".replace("\n", "\n  ") for error in shown)
        additions = merge_additions(
            error.additions for error in errors if isinstance(error, InputError)
        )
        raise InputError("\n".join([f"{source}:", *lines]), **additions)


def list_examples(names: Sequence[object]) -> str:
    suffix = f" and {len(names) - MAX_EXAMPLES:,} more" if len(names) > MAX_EXAMPLES else ""
    return ", ".join(f"'{str(name)[:80]}'" for name in names[:MAX_EXAMPLES]) + suffix


def describe_non_numbers(
    column: str, cells: Mapping[str, tuple[str, str]], **additions: Sequence[str]
) -> InputError:
    """Return the error for a numeric column's invalid `cells`: (line, text) by scan name."""
    (scan, (line, text)), *others = cells.items()
    texts = list(dict.fromkeys(text for _, text in cells.values()))
    suffix = f", like {len(others)} more cells (in all: {list_examples(texts)})" if others else ""
    return InputError(
        f"{line}, subject '{scan}', column '{column}': '{text}' is not a number{suffix}. Correct "
        "the cells, or declare the text as missing.",
        missing_values=[(column, text) for text in texts] if len(texts) <= MAX_EXAMPLES else [],
        exclude=list(cells),
        **additions,
    )


def prefix_error(prefix: str, error: ValidationIssue) -> InputError:
    additions = error.additions if isinstance(error, InputError) else {}
    return InputError(f"{prefix}: {error}", **additions)


def merge_additions(all_additions: Iterable[ConfigAdditions]) -> dict[str, list[Any]]:
    merged: dict[str, dict[Any, None]] = {}
    for additions in all_additions:
        for key, names in additions.items():
            merged.setdefault(key, {}).update(dict.fromkeys(names))
    return {key: list(names) for key, names in merged.items() if names}


def format_config_hints(additions: ConfigAdditions, settings: Mapping[str, Any]) -> list[str]:
    """Return each hint and its config line, which includes the current values in `settings`."""
    lines = []
    for key, hint in CONFIG_HINTS.items():
        if not additions.get(key):
            continue
        current = settings.get(key, {})
        if key == "missing_values":
            value: Any = {column: list(codes) for column, codes in current.items()}
            for column, code in additions[key]:
                value.setdefault(column, []).append(code)
        else:
            reasons = current if isinstance(current, Mapping) else {}
            names = dict.fromkeys([*current, *additions[key]])
            value = [{name: reasons[name]} if reasons.get(name) else name for name in names]
        lines += [hint, f"{key}: {json.dumps(value, ensure_ascii=False)}"]
    return lines


@contextmanager
def exit_on_input_error(settings: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Print an InputError and its config hints, without a traceback, and exit with status 1."""
    try:
        yield
    except InputError as error:
        hints = format_config_hints(error.additions, settings or {})
        print(error, *hints, sep="\n", file=sys.stderr)
        sys.exit(1)
