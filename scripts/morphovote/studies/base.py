"""What all studies share: who takes part, whether the study can run, and how it is described."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

from morphovote.cohort import tasks
from morphovote.cohort.cohort import Cohort
from morphovote.cohort.column_names import HEAD_SIZE, get_standard_name
from morphovote.cohort.sample_sheet import Scan
from morphovote.cohort.tasks import Task
from morphovote.config import Config, StudyConfig
from morphovote.exceptions import ValidationIssue
from morphovote.imaging.scanner_metadata import SCANNER_COLUMNS
from morphovote.studies.summary import ReportPart, StudySummary

MAX_TASK_SIZE = 2_500
FIRST_VISIT = "first"  # the time point of a study that takes each subject's first scan
NO_BINARY_TASK_ERROR = "its methods need two classes, which no task has. Use the target `primary`."
SPLIT_NOTES = {
    "group": "Subjects of one {} stayed on one side of every split.",
    "leave_out": "Each {} was the test set once.",
    "test": "The test set was fixed beforehand.",
}
SPLIT_DESIGNS = {
    "group": "{design}, with the subjects of one {column} kept together, also in inner folds",
    "leave_out": "leaving out each {column} in turn",
    "test": "a test set that was fixed beforehand",
}

Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class Study(ABC):
    """One study of one cohort. Subclasses are registered in `studies.registry`."""

    cohort: Cohort
    name: ClassVar[str]  # of its target, its config section and its results directory
    label: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str]
    paper_tasks: ClassVar[Mapping[str, Task]] = tasks.ISML_TASKS  # used without `tasks`
    splitter: ClassVar[str] = "folds"  # a key of model_selection.splitters.SPLITTERS
    min_class_size: ClassVar[int] = 5  # so that an inner training set holds two of each class
    size_remedy: ClassVar[str] = "Add subjects, or choose other `tasks`."
    table_notice: ClassVar[str] = ""  # on how it runs with `input: table`
    # A paper's study needs two classes, ignores tables beside images, and can be audited.
    is_replication: ClassVar[bool] = True
    has_timepoints: ClassVar[bool] = False
    uses_atlases: ClassVar[bool] = False
    publish_rules: ClassVar[Sequence[str]] = ()  # for tables and figures that only it has
    # With `explained_methods`: what `strength` means for a "region" and a "measure"; the rule
    # that plots its maps; and by figure, the rule whose maps it shows, the leading one first.
    strength_definitions: ClassVar[Mapping[str, str]] = {}
    plot_rule: ClassVar[str] = ""
    map_rules: ClassVar[Mapping[str, str]] = {}

    @property
    @abstractmethod
    def methods(self) -> list[str]: ...

    @property
    @abstractmethod
    def lead_method(self) -> str:
        """Named before the run, so that the report's summary is no selection on the results."""

    @abstractmethod
    def describe_methods(self) -> str:
        """Return the study's paragraph of the methods text."""

    def list_batches(self, task: str) -> Mapping[str, Any]:
        """Return, by the value of the wildcard `batch`, the jobs of one repeat of one task."""
        return {"method1": None}

    def list_report_parts(self, performance: list[ReportPart]) -> list[ReportPart]:
        """Return the parts of its section, around those on `performance` that all studies have."""
        return performance

    @property
    def config(self) -> Config:
        return self.cohort.config

    @property
    def section(self) -> StudyConfig:
        return getattr(self.config, self.name)

    @property
    def explained_methods(self) -> list[str]:
        """Those for which regions or measures are ranked."""
        return []

    @property
    def duplicate_methods(self) -> list[str]:
        """Those that equal another method in this run, and are left out of the tables."""
        return []

    @property
    def ablations(self) -> dict[str, str]:
        """By source of data: the variant of the lead method that lacks it."""
        return {}

    @property
    def source_digests(self) -> list[str]:
        """Of users' code that the results depend on."""
        return []

    @property
    def smoothing_fwhm_mm(self) -> float:
        return float(dict(self.section).get("smoothing_fwhm_mm", 0))

    def count_folds(self, task: str) -> int:
        """Return the configured count, which `splits` may override."""
        return int(dict(self.section).get("folds", 1))

    @cached_property
    def eligible_scans(self) -> dict[str, list[Scan]]:
        """By time point."""
        return {FIRST_VISIT: self.cohort.first_scans}

    @cached_property
    def _requested_tasks(self) -> dict[str, Task]:
        return self.cohort.resolve_tasks(self.paper_tasks, [*chain(*self.eligible_scans.values())])

    @cached_property
    def tasks(self) -> dict[str, Task]:
        requested = self._requested_tasks.items()
        return {n: t for n, t in requested if len(t.classes) == 2 or not self.is_replication}

    @cached_property
    def scans_by_timepoint(self) -> dict[str, list[Scan]]:
        """Those that any task uses."""
        return {
            name: [s for s in scans if any(t.get_label(s) is not None for t in self.tasks.values())]
            for name, scans in self.eligible_scans.items()
        }

    def get_scans(self, task: str, timepoint: str | None = None) -> list[Scan]:
        groups = self.scans_by_timepoint
        scans = groups[timepoint] if timepoint else chain(*groups.values())
        return [scan for scan in scans if self.tasks[task].get_label(scan) is not None]

    @property
    def sheet_columns(self) -> dict[str, bool]:
        """The columns whose values it uses, and whether each may be categorical."""
        names = ["age", "sex", "site", HEAD_SIZE, *self.config.confounds]
        names += [self.cohort.grouping.column] if self.cohort.grouping else []
        numeric = [task.column for task in self.tasks.values() if not task.classes]
        return dict.fromkeys(names, True) | dict.fromkeys(numeric, False)

    @property
    def uses_tables(self) -> bool:
        return not (self.is_replication and self.cohort.has_images)

    @property
    def table_paths(self) -> list[Path]:
        return self.cohort.features if self.uses_tables else []

    @property
    def paper_task_names(self) -> dict[str, str]:
        """The paper's name for each task whose classes and kind of input are the paper's."""
        return (
            tasks.match_paper_tasks(self.tasks, self.paper_tasks) if self.cohort.has_images else {}
        )

    @property
    def class_names(self) -> dict[str, tuple[str, ...]]:
        return {name: task.class_names for name, task in self.tasks.items()}

    def find_config_errors(self) -> list[ValidationIssue]:
        return []

    def find_errors(self) -> list[ValidationIssue]:
        errors = [*self.cohort.find_timepoint_errors(), *self.find_config_errors()]
        if self.config.tasks is None:
            errors += tasks.find_unknown_diagnoses(self.cohort.scans)
        if not self.tasks:
            return errors or [
                NO_BINARY_TASK_ERROR if self._requested_tasks else tasks.NO_TASK_ERROR
            ]
        for name, task in self.tasks.items():
            grouping, fold_count = self.cohort.grouping, self.count_folds(name)
            min_size = max(self.min_class_size, 0 if grouping else fold_count)
            if len(task.get_subject_labels(scans := self.get_scans(name))) > MAX_TASK_SIZE:
                errors.append(
                    f"task '{name}' exceeds the limit of {MAX_TASK_SIZE:,} subjects. Keep fewer."
                )
            errors += grouping.find_errors(name, task, scans, fold_count) if grouping else []
            errors += [
                f"at '{timepoint}', {error}" if self.has_timepoints else error
                for timepoint, scans in self.scans_by_timepoint.items()
                for error in tasks.find_size_errors(name, task, scans, min_size, self.size_remedy)
            ]
        return errors

    def get_notices(self) -> list[str]:
        scans = [*chain(*self.eligible_scans.values())]
        return tasks.describe_unused_scans(self.tasks, scans) + self._describe_omissions()

    def _describe_omissions(self) -> list[str]:
        notices = [] if self.cohort.has_images else [self.table_notice]
        if self.cohort.features and not self.uses_tables:
            notices.append("Beside images, the feature tables serve only the primary study.")
        if names := [name for name in self._requested_tasks if name not in self.tasks]:
            notices.append(f"Left out, since its methods need two classes: {', '.join(names)}.")
        return list(filter(None, notices))

    @property
    def captions(self) -> Any:
        """As `reporting.formatting.Captions`."""
        notes, grouping = self._describe_omissions(), self.cohort.grouping
        notes += [SPLIT_NOTES[grouping.strategy].format(grouping.column)] if grouping else []
        if names := ", ".join(self.config.confounds).replace("_", " "):
            notes.append(f"Removed within each training set: {names}.")
        titles = {name: "_vs_".join(names) for name, names in self.class_names.items()}
        titles = {} if self.config.tasks else {n: t for n, t in titles.items() if n != t}
        return {"simulated": self.cohort.is_simulated, "note": " ".join(notes), "titles": titles}

    def describe_design(self, design: str) -> str:
        if grouping := self.cohort.grouping:
            design = SPLIT_DESIGNS[grouping.strategy].format(design=design, column=grouping.column)
        times = f"{self.section.repeats} times" if self.section.repeats > 1 else "once"
        return f"Performance was estimated by {design}, run {times}"

    def make_summary(self, is_first: bool) -> StudySummary:
        """The first study of a report has its performance expanded, and its cohort up front."""
        performance = [
            ReportPart("Against the baselines", ["figures/performance"], not is_first),
            ReportPart("All metrics", ["tables/performance"], None if is_first else True),
            ReportPart("Paired tests", ["tables/comparisons"]),
            ReportPart("Permutation test", ["tables/permutations"], None),
            ReportPart("In subgroups", ["tables/subgroups"]),
            ReportPart("Demographics", [] if is_first else ["tables/demographics"]),
        ]
        return StudySummary(
            label=self.label,
            title=self.title,
            is_replication=self.is_replication,
            class_names=self.class_names,
            class_sizes={
                n: tasks.count_class_sizes(t, self.get_scans(n)) for n, t in self.tasks.items()
            },
            ablations=self.ablations,
            captions=self.captions,
            methods_text=self.describe_methods(),
            map_figure=next(iter(self.map_rules), ""),
            report_parts=self.list_report_parts(performance),
        )

    def plan_splits(self, task_name: str, splitter: str = "") -> dict[str, Any]:
        """Return the input of `create_splits`. Another `splitter` gets one repeat of one fold."""
        task, grouping, scans = (
            self.tasks[task_name],
            self.cohort.grouping,
            self.get_scans(task_name),
        )
        options = {"inner_folds": self.section.inner_folds, "seed": self.config.seed}
        if not splitter:
            options |= {"repeats": self.section.repeats, "folds": self.count_folds(task_name)}
        timepoints = [
            name for name in self.scans_by_timepoint for _ in self.get_scans(task_name, name)
        ]
        columns: Columns = {"subject": [scan.subject for scan in scans]}
        if self.has_timepoints:
            columns["timepoint"] = timepoints
        columns["truth"] = list(map(task.get_label, scans))
        if not self.is_replication:
            columns["classes"] = [len(task.classes)] * len(scans)
        columns["history"] = [
            f"{task.get_label(scan)}{scan.columns[task.column].casefold()}@{timepoint}"
            for scan, timepoint in zip(scans, timepoints, strict=True)
        ]
        if len(set(sites := self.get_covariates(task_name, scans, ["site"]).get("site", []))) > 1:
            columns["site"] = [site or "unknown" for site in sites]
        if grouping:
            columns |= grouping.get_split_columns(scans)
            splitter = splitter or ("" if grouping.strategy == "group" else grouping.strategy)
        confounds = self.cohort.get_covariates(scans, self.config.confounds)
        plan = {"task": task_name, "scans": columns, "confounds": confounds, "options": options}
        return plan | {"splitter": splitter or self.splitter}

    def get_covariates(self, task: str, scans: list[Scan], columns: list[str]) -> Columns:
        """Return those of `columns` that have values, and are not the task's own labels."""
        cohort, target = self.cohort, get_standard_name(self.tasks[task].column)
        values = cohort.get_covariates(
            scans, [c for c in columns if get_standard_name(c) != target]
        )
        return {c: v for c, v in values.items() if {*v} - {None} or cohort.is_computed_covariate(c)}

    def get_demographics(self) -> dict[str, tuple[tuple[str, ...], list[Any], Columns]]:
        """Return by task the class names, and the label and covariates of each first scan."""
        names = ["age", "sex", "site", HEAD_SIZE, *self.config.confounds, *SCANNER_COLUMNS]
        demographics = {}
        for name, task in self.tasks.items():
            scans = list({scan.subject: scan for scan in reversed(self.get_scans(name))}.values())
            columns = self.get_covariates(name, scans, names) | {
                "subject": [s.subject for s in scans]
            }
            for column, scores in self.cohort.clinical_scores.items():
                if column != task.column:
                    columns[column] = [scores[scan.name] for scan in scans]
            demographics[name] = (task.class_names, [*map(task.get_label, scans)], columns)
        return demographics

    def get_baseline_covariates(self, task: str) -> dict[str, tuple[dict[str, str], Columns]]:
        """Return by time point the job's context, and its subjects' age, sex and head size."""
        return {
            name: (
                {"task": task} | ({"timepoint": name} if self.has_timepoints else {}),
                self.get_covariates(task, self.get_scans(task, name), ["age", "sex", HEAD_SIZE]),
            )
            for name in self.scans_by_timepoint
        }
