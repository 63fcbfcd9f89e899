"""Tasks, and each subject's label in them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from morphovote.cohort.covariates import parse_covariate
from morphovote.cohort.sample_sheet import DIAGNOSES, NAME_RULE, SAFE_NAME, Scan, normalize_label
from morphovote.config import TaskConfig
from morphovote.exceptions import list_examples
from morphovote.io.number_parsing import normalize_value
from morphovote.targets import Target, make_target

_normalize_key = cache(normalize_value)
DEMENTIA = {"AD", "Dementia"}
REGRESSION_CLASS = "the task"
MIN_REGRESSION_SIZE = 20


@dataclass(frozen=True)
class Task:
    """A target column and each class's values, in label order. A regression has no classes."""

    column: str
    classes: dict[str, tuple[str, ...]]
    numbers: Mapping[str, float | None] = field(default_factory=dict, repr=False)  # by cell

    @classmethod
    def from_binary(cls, column: str, positive: Iterable[str], negative: Iterable[str]) -> Task:
        negative, positive = tuple(dict.fromkeys(negative)), tuple(dict.fromkeys(positive))
        first, second = "+".join(negative), "+".join(positive)
        return cls(column, {first: negative, second + "'" * (first == second): positive})

    @classmethod
    def from_config(cls, config: TaskConfig) -> Task:
        column = config.column.casefold()

        def normalize_values(values: Iterable[Any]) -> tuple[str, ...]:
            return tuple(normalize_label(column, str(value)) for value in values)

        if config.positive and config.negative:
            return cls.from_binary(
                column, *map(normalize_values, (config.positive, config.negative))
            )
        return cls(column, {n: normalize_values(v) for n, v in (config.classes or {}).items()})

    @property
    def target(self) -> Target:
        return make_target(len(self.classes))

    def to_config(self) -> dict[str, Any]:
        if not self.classes:
            return {"column": self.column, "kind": "number"}
        if not self._has_default_names:
            return {"column": self.column, "classes": self.classes}
        negative, positive = self.classes.values()
        return {"column": self.column, "positive": positive, "negative": negative}

    @property
    def _has_default_names(self) -> bool:
        return len(self.classes) == 2 and all(n == "+".join(v) for n, v in self.classes.items())

    def resolve_labels(self, scans: Sequence[Scan]) -> Task:
        """Parse a regression's targets. Treat AD and Dementia as one, unless `scans` has both."""
        cells = [scan.columns.get(self.column, "") for scan in scans]
        if not self.classes:
            numbers: list[Any] = parse_covariate(scans, self.column, infer_categories=False)
            return replace(self, numbers=dict(zip(cells, numbers, strict=True)))
        if self.column != "diagnosis" or len(present := DEMENTIA.intersection(cells)) != 1:
            return self
        aliases = dict.fromkeys(DEMENTIA, min(present))
        classes = {
            name: tuple(dict.fromkeys(aliases.get(value, value) for value in values))
            for name, values in self.classes.items()
        }
        if self._has_default_names:
            return Task.from_binary(self.column, *reversed(classes.values()))
        return replace(self, classes=classes)

    def restrict_to(self, scans: Sequence[Scan]) -> Task:
        """Return this binary task without the values that do not occur in `scans`."""
        present = {scan.columns.get(self.column) for scan in scans}
        negative, positive = (filter(present.__contains__, v) for v in self.classes.values())
        return Task.from_binary(self.column, positive, negative)

    @property
    def class_names(self) -> tuple[str, ...]:
        """In descending label order, so the positive class is first."""
        return tuple(reversed(self.classes))

    def get_label(self, scan: Scan) -> Any:
        """Return the 0-based class or the regression target, or None if outside the task."""
        cell = scan.columns.get(self.column, "")
        for label, values in enumerate(self.classes.values()):
            if _normalize_key(cell) in map(_normalize_key, values):
                return label
        return self.numbers.get(cell)

    def get_class_name(self, scan: Scan) -> str:
        """Return the class name of a scan in the task. A regression has one pseudo-class."""
        return list(self.classes)[self.get_label(scan)] if self.classes else REGRESSION_CLASS

    def get_subject_labels(self, scans: Sequence[Scan]) -> dict[str, Any]:
        """Return each subject's label, from its first scan in `scans` that is in the task."""
        labels: dict[str, Any] = {}
        for scan in scans:
            if (label := self.get_label(scan)) is not None:
                labels.setdefault(scan.subject, label)
        return labels


ISML_TASKS = {
    f"{positive}_vs_{negative}": Task.from_binary("diagnosis", [positive], [negative])
    for positive, negative in [("AD", "CN"), ("pMCI", "sMCI"), ("pMCI", "CN"), ("sMCI", "CN")]
}
REDUCTION_TASKS = {
    "AD+pMCI_vs_CN+sMCI": Task.from_binary("diagnosis", ["AD", "pMCI"], ["CN", "sMCI"])
}
NO_TASK_ERROR = (
    "the diagnoses allow none of the paper's tasks. Fill in the `diagnosis` column, "
    "define `tasks`, or ask for the target `preprocess`."
)


def filter_feasible_tasks(tasks: Mapping[str, Task], scans: Sequence[Scan]) -> dict[str, Task]:
    """Return the binary `tasks` whose classes both occur in `scans`."""
    return {
        name: task.restrict_to(scans)
        for name, task in tasks.items()
        if {0, 1} <= {*task.get_subject_labels(scans).values()}
    }


def match_paper_tasks(tasks: Mapping[str, Task], paper_tasks: Mapping[str, Task]) -> dict[str, str]:
    """Map the name of each task to that of the paper's task with the same classes, if any."""
    return {
        name: paper_name
        for name, task in tasks.items()
        for paper_name, other in paper_tasks.items()
        if task.column == other.column and _get_class_values(task) == _get_class_values(other)
    }


def _get_class_values(task: Task) -> list[set[str]]:
    return [{"AD" if v in DEMENTIA else v for v in values} for values in task.classes.values()]


def find_unknown_diagnoses(scans: Sequence[Scan]) -> list[str]:
    """Return errors for misspelt diagnoses, whose subjects the papers' tasks would drop."""
    first_scans = {scan.columns.get("diagnosis", ""): scan for scan in reversed(scans)}
    return [
        f"{scan.origin}: the diagnosis '{value}' is unknown. Use one of "
        f"{', '.join(dict.fromkeys(DIAGNOSES.values()))}, or name your own groups under `tasks`."
        for value, scan in first_scans.items()
        if value and value not in DIAGNOSES.values()
    ]


def find_definition_errors(name: str, task: Task, scans: Sequence[Scan]) -> list[str]:
    if not SAFE_NAME.fullmatch(name):
        return [f"the task name '{name}' {NAME_RULE}. Rename it."]
    if not any(task.column in scan.columns for scan in scans):
        return [f"task '{name}' needs a column '{task.column}'. Add it, or correct the task."]
    counts = Counter(k for values in task.classes.values() for k in {*map(_normalize_key, values)})
    if duplicates := [key for key, count in counts.items() if count > 1]:
        return [f"task '{name}' has '{min(duplicates)}' on both sides. Remove it from one."]
    if not task.classes and len({*task.numbers.values()} - {None}) < 3:
        return [f"task '{name}' needs 3 different numbers in '{task.column}'. Give it classes."]
    present = {scan.columns.get(task.column, "") for scan in scans}
    return [
        f"task '{name}' names '{value}', but the column '{task.column}' holds only "
        f"{list_examples(sorted(present - {''}))}. Correct the task."
        for values in reversed(task.classes.values())
        for value in values
        if _normalize_key(value) not in set(map(_normalize_key, present))
    ]


def find_size_errors(
    name: str, task: Task, scans: Sequence[Scan], min_size: int, remedy: str
) -> list[str]:
    min_size = min_size if task.classes else MIN_REGRESSION_SIZE
    return [
        f"task '{name}' has {size} subjects in {class_name}, and needs {min_size}. {remedy}"
        for class_name, size in count_class_sizes(task, scans).items()
        if size < min_size
    ]


def count_class_sizes(task: Task, scans: Sequence[Scan]) -> dict[str, int]:
    labels = list(task.get_subject_labels(scans).values())
    if not task.classes:
        return {REGRESSION_CLASS: len(labels)}
    return {name: labels.count(label) for label, name in reversed(list(enumerate(task.classes)))}


def describe_unused_scans(tasks: Mapping[str, Task], scans: Sequence[Scan]) -> list[str]:
    """Return notices that count the scans in no task, by their values in the target columns."""
    columns = sorted({task.column for task in tasks.values()})
    unused = Counter(
        ", ".join(f"{column} '{scan.columns.get(column, '')}'" for column in columns)
        for scan in scans
        if all(task.get_label(scan) is None for task in tasks.values())
    )
    return [f"Scans in no task: {count} with {values}." for values, count in unused.items()]
