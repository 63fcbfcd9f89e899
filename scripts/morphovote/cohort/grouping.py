"""The grouping column of `splits`, and its validation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from morphovote.cohort.covariates import has_column, parse_category
from morphovote.cohort.sample_sheet import Scan
from morphovote.cohort.tasks import REGRESSION_CLASS, Task
from morphovote.config import SplitsConfig
from morphovote.exceptions import InputError, ValidationIssue

SET_ALIASES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
MIN_GROUP_COUNT = 4  # per class, so that every inner training set contains the class
MIN_SET_CLASS_SIZE = 3
MAX_GROUP_COUNT = 100  # for leave_out


@dataclass(frozen=True)
class Grouping:
    strategy: str  # group, leave_out or test
    column: str

    @classmethod
    def from_config(cls, splits: SplitsConfig | None) -> Grouping | None:
        return next((cls(key, name.casefold()) for key, name in splits or () if name), None)

    def get_group(self, scan: Scan) -> str | None:
        group = parse_category(self.column, scan.columns.get(self.column, ""))
        return SET_ALIASES.get(group or "") if self.strategy == "test" else group

    def get_split_columns(self, scans: Sequence[Scan]) -> dict[str, list[str | None]]:
        """Return the `group` and `block` columns that the splitter reads."""
        names = {"group": ["group"], "leave_out": ["group", "block"], "test": ["block"]}
        return {name: list(map(self.get_group, scans)) for name in names[self.strategy]}

    def count_folds(self, scans: Sequence[Scan], requested_count: int) -> int:
        group_count = len({*map(self.get_group, scans)})
        return {"group": requested_count, "leave_out": group_count, "test": 1}[self.strategy]

    def find_errors(
        self, name: str, task: Task, scans: Sequence[Scan], fold_count: int
    ) -> list[ValidationIssue]:
        """Return the reasons why the `scans` of the task `name` cannot be split by the column."""
        if not has_column(scans, self.column):
            return [f"`splits` names '{self.column}', which is absent or empty. Add it."]
        if errors := self._find_cell_errors(scans):
            return errors
        first_scans = list({scan.subject: scan for scan in reversed(scans)}.values())
        counts = Counter((self.get_group(scan), task.get_class_name(scan)) for scan in first_scans)
        groups = sorted({str(group) for group, _ in counts})
        prefix = f"task '{name}' has {len(groups)} different values of '{self.column}'"
        if self.strategy == "group" and len(groups) < fold_count:
            return [f"{prefix}, for {fold_count} folds. Lower `folds`, or use `leave_out`."]
        if self.strategy == "leave_out" and not 2 <= len(groups) <= MAX_GROUP_COUNT:
            return [f"{prefix}, but `leave_out` takes 2 to {MAX_GROUP_COUNT}. Use another column."]
        for class_name in task.class_names or [REGRESSION_CLASS]:
            class_groups = [group for group in groups if counts[group, class_name]]
            if self.strategy == "group" and len(class_groups) < MIN_GROUP_COUNT:
                errors.append(
                    f"{prefix}, but {class_name} is in only {len(class_groups)}, and must be in "
                    f"{MIN_GROUP_COUNT}. Name a finer column, or use `leave_out`."
                )
            if self.strategy == "leave_out":
                errors += [
                    InputError(
                        f"task '{name}': the {self.column} '{group}' has no subject in "
                        f"{class_name}, so its scores would predict the group, not the class. "
                        "Exclude it, or use `group`, which tests several groups at once.",
                        exclude=[s.subject for s in first_scans if self.get_group(s) == group],
                    )
                    for group in groups
                    if group not in class_groups
                ]
            if self.strategy == "test":
                errors += [
                    f"task '{name}' has {size} subjects of {class_name} in its {subset} set, and "
                    f"needs {MIN_SET_CLASS_SIZE}. Correct the column '{self.column}'."
                    for subset in ("train", "test")
                    if (size := counts[subset, class_name]) < MIN_SET_CLASS_SIZE
                ]
        return errors

    def _find_cell_errors(self, scans: Sequence[Scan]) -> list[ValidationIssue]:
        expected = "train or test" if self.strategy == "test" else "a value"
        subject_groups = defaultdict(set)
        errors: list[ValidationIssue] = []
        for scan in scans:
            if (value := self.get_group(scan)) is None:
                cell = scan.columns.get(self.column, "")
                cause = f"`splits` needs {expected} in '{self.column}', not '{cell}'. Fill it in."
                errors.append(InputError(f"{scan.origin}: {cause}", exclude=[scan.name]))
            else:
                subject_groups[scan.subject].add(value)
        return errors + [
            InputError(
                f"'{subject}' has the {self.column} {' and '.join(sorted(values))}, but a subject "
                "is on one side of a split. Give its scans one value.",
                exclude=[subject],
            )
            for subject, values in subject_groups.items()
            if len(values) > 1
        ]
