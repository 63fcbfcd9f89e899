"""The cohort: a run's scans and feature tables, from the config and the sample sheet."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from morphovote.cohort import participant_flow
from morphovote.cohort.column_names import HEAD_SIZE, find_visit_headings, resolve_column_aliases
from morphovote.cohort.column_roles import Role
from morphovote.cohort.covariates import (
    Value,
    clear_declared_codes,
    find_clinical_scores,
    find_covariate_codes,
    has_column,
    parse_covariate,
)
from morphovote.cohort.feature_tables import FeatureTable, TableOptions, inspect_feature_table
from morphovote.cohort.grouping import Grouping
from morphovote.cohort.missing_values import is_missing
from morphovote.cohort.sample_sheet import (
    Scan,
    apply_exclusions,
    expand_user_path,
    read_sample_sheet,
    resolve_user_path,
)
from morphovote.cohort.simulated_scans import list_simulated_scans
from morphovote.cohort.table_join import ScanKey
from morphovote.cohort.table_reader import split_worksheet_path
from morphovote.cohort.tasks import Task, filter_feasible_tasks
from morphovote.cohort.timepoints import find_ambiguous_timepoints, get_natural_key, sort_timepoints
from morphovote.config import Config
from morphovote.exceptions import InputError
from morphovote.imaging.dicom.scanner_lookup import read_scanner_metadata
from morphovote.imaging.scanner_metadata import SCANNER_COLUMNS

MAX_LISTED_TIMEPOINTS = 12


@dataclass(frozen=True)
class Cohort:
    config: Config
    listed_scans: list[Scan]  # the whole sheet
    scans: list[Scan]  # sorted by subject, then time point
    timepoints: list[str]
    sheet_errors: list[str]
    model_columns: list[list[str]] | None = None  # in `predict`: the model's, for each table
    config_directories: Sequence[Path] = ()
    _tables: dict[Path, FeatureTable] = field(default_factory=dict)
    _covariates: dict[str, dict[str, Value]] = field(default_factory=dict)

    @classmethod
    def from_config(
        cls,
        config: Config,
        model_columns: list[list[str]] | None = None,
        config_files: Sequence[Path] = (),
    ) -> Cohort:
        has_images, label_columns = config.input != "table", get_label_columns(config)
        if config.samples is None:
            listed = list(list_simulated_scans(expand_user_path(config.results), config.simulation))
        else:
            listed = read_sample_sheet(expand_user_path(config.samples), has_images, label_columns)
        clear_declared_codes(listed, config.missing_values)
        scans, errors = apply_exclusions(listed, config.exclusion_reasons, has_images)
        _fill_scanner_columns(scans, [*label_columns, *_list_design_columns(config)])
        order = config.timepoints or sort_timepoints({scan.timepoint for scan in scans})
        ranks = {timepoint: index for index, timepoint in enumerate(order)}
        errors += [
            f"{scan.origin}: `timepoints` does not list '{scan.timepoint}'. Add it there."
            for scan in scans
            if scan.timepoint not in ranks
        ]
        scans.sort(key=lambda scan: (get_natural_key(scan.subject), ranks.get(scan.timepoint, 0)))
        directories = [file.parent for file in config_files]
        cohort = cls(config, listed, scans, list(ranks), errors, model_columns, directories)
        if scans and not has_column(scans, "site"):
            cohort._copy_sites_from_tables()
        return cohort

    @property
    def has_images(self) -> bool:
        return self.config.input != "table"

    @property
    def has_t1_scans(self) -> bool:
        return self.config.input in ("head", "brain")

    @property
    def is_for_prediction(self) -> bool:
        return self.model_columns is not None

    def _copy_sites_from_tables(self) -> None:
        """Fill the sheet's `site` from a feature table, so that results are given within sites."""
        for table in self.get_readable_tables().values():
            metadata = [column.name for column in table.columns if column.role is Role.METADATA]
            heading = "site" if "site" in metadata else resolve_column_aliases(metadata).get("site")
            if heading:
                sites = {}
                for index, row in zip(table.scan_indices, table.rows, strict=True):
                    scan = self.scans_requiring_features[index]
                    sites[scan.name] = row.cells[heading]
                    sites.setdefault(scan.subject, row.cells[heading])
                for scan in self.scans:
                    scan.columns["site"] = sites.get(scan.name, sites.get(scan.subject, ""))
                clear_declared_codes(self.scans, self.config.missing_values)
                return

    @property
    def is_simulated(self) -> bool:
        return self.config.samples is None

    @property
    def source(self) -> str:
        """The heading of error messages about the cohort."""
        return self.config.samples or "The simulated cohort"

    @property
    def results(self) -> Path:
        return expand_user_path(self.config.results)

    @property
    def features(self) -> list[Path]:
        return [resolve_user_path(path) for path in self.config.features]

    @property
    def data_files(self) -> list[Path]:
        """The user's files that every study depends on, other than the scans."""
        names = filter(None, [self.config.samples, self.config.cerebellum_mask])
        paths = [resolve_user_path(name) for name in names]
        return get_table_files([*paths, *map(Path, self.parcellation.values())])

    @property
    def module_directories(self) -> list[Path]:
        """The search path for a user's estimator, in order of precedence."""
        directories = [*reversed(self.config_directories), Path()]
        return list(dict.fromkeys(directory.resolve() for directory in directories))

    @property
    def scans_requiring_features(self) -> list[Scan]:
        """The scans that need a row in each table. With images, only first scans do."""
        return self.scans if self.is_for_prediction or not self.has_images else self.first_scans

    @property
    def parcellation(self) -> dict[str, str]:
        """The absolute paths of `parcellation.image` and `parcellation.names`, if they are set."""
        paths = dict(self.config.parcellation or {})
        return {key: str(resolve_user_path(path)) for key, path in paths.items()}

    @cached_property
    def grouping(self) -> Grouping | None:
        return Grouping.from_config(self.config.splits)

    def is_in_test_set(self, scan: Scan) -> bool:
        """Return whether `scan` is in the fixed test set of `splits.test`."""
        grouping = self.grouping
        return bool(grouping and grouping.strategy == "test" and grouping.get_group(scan) == "test")

    @cached_property
    def _scan_keys(self) -> list[ScanKey]:
        scans = self.scans_requiring_features
        visits = find_visit_headings(scans[0].columns) if scans else []
        visits = [heading for heading in visits if heading != "timepoint"]
        return [(s.subject, s.timepoint, *(s.columns[name] for name in visits)) for s in scans]

    def get_table_options(self, scans: Sequence[Scan], tables: Iterable[Path]) -> TableOptions:
        indices = {scan.name: index for index, scan in enumerate(self.scans_requiring_features)}
        return TableOptions(
            tables=list(map(str, tables)),
            scan_keys=self._scan_keys,
            selection=[indices[scan.name] for scan in scans] if self.features else [],
            ignore=sorted(name.casefold() for name in self.config.ignore),
            missing_values=self.config.missing_values,
        )

    def get_table(self, path: Path) -> FeatureTable:
        """Return the cohort's rows of the feature table at `path`, with its errors."""
        if path not in self._tables:
            columns = self.model_columns[self.features.index(path)] if self.model_columns else None
            options = self.get_table_options([], [path])
            self._tables[path] = inspect_feature_table(
                path, options["scan_keys"], options["ignore"], columns, options["missing_values"]
            )
        return self._tables[path]

    def get_readable_tables(self) -> dict[Path, FeatureTable]:
        """Return the feature tables that have a row of the cohort, even if they have errors."""
        tables = {}
        for path in self.features:
            with suppress(InputError):
                tables[path] = self.get_table(path)
        return {path: table for path, table in tables.items() if table.rows}

    @property
    def tested_scans(self) -> list[Scan]:
        """The first scans that `splits` can put in a test set."""
        is_fixed = self.grouping and self.grouping.strategy == "test"
        return [scan for scan in self.first_scans if not is_fixed or self.is_in_test_set(scan)]

    def count_unseen_levels(self, column: str) -> int:
        """Return how many of `tested_scans` have a level that `splits` keeps out of training."""
        if not self.grouping:
            return 0
        groups, levels = defaultdict(set), self._get_values(column)
        for scan in self.first_scans:
            groups[levels[scan.name]].add(self.grouping.get_group(scan))
        test_levels = (levels[scan.name] for scan in self.tested_scans)
        return sum(isinstance(level, str) and len(groups[level]) == 1 for level in test_levels)

    @cached_property
    def _numeric_columns(self) -> dict[str, list[Value]]:
        reserved = [*SCANNER_COLUMNS, *_list_design_columns(self.config)]
        return find_clinical_scores(self.scans, reserved)

    @cached_property
    def coded_scores(self) -> list[str]:
        """The sheet's clinical scores that contain a suspected missing-value code."""
        return [
            column
            for column, values in self._numeric_columns.items()
            if column not in self.accepted_columns and find_covariate_codes(column, values)
        ]

    @cached_property
    def clinical_scores(self) -> dict[str, dict[str, Value]]:
        """The sheet's other numeric columns, by column and scan, for the demographics table."""
        return {
            column: dict(zip((scan.name for scan in self.scans), values, strict=True))
            for column, values in self._numeric_columns.items()
            if column not in self.coded_scores
        }

    def get_accepted_names(self, scans: Iterable[Scan]) -> list[str]:
        """Return the names of the `scans` that `accept` lists by scan name or by subject."""
        accepted = set(self.config.accept)
        return [scan.name for scan in scans if accepted & {scan.name, scan.subject}]

    @property
    def accepted_columns(self) -> list[str]:
        return sorted(name.casefold() for name in self.config.accept)

    def get_notices(self) -> list[str]:
        """Return notices on how the input was adjusted. The report shows them, so they omit IDs."""
        notices = []
        for path in self.features:
            columns = self.get_table(path).columns
            if names := [column.name for column in columns if column.role is Role.METADATA]:
                notices.append(f"{path.name}: not features, but metadata: {', '.join(names)}.")
            if count := sum(c.missing_count for c in columns if c.role is Role.FEATURE):
                notices.append(
                    f"{path.name}: {count} missing values are filled in from the training subjects."
                )
        for column in [] if self.is_for_prediction else self.config.confounds:
            count = self.get_covariates(self.scans, [column])[column].count(None)
            if count and not self.is_computed_covariate(column):
                notices.append(
                    f"Scans that lack the confound {column} get its training mean: {count}."
                )
            if count := self.count_unseen_levels(column):
                notices.append(
                    f"The effect of {column} is not removed from {count} test subjects, whose "
                    "level no training subject has."
                )
        if not self.is_for_prediction and self.coded_scores:
            notices.append(
                f"The demographics omit {', '.join(self.coded_scores)}, for a suspected "
                "missing-value code. List the codes under missing_values, or accept the column."
            )
        notes = [(row["subject"], row.get("note")) for row in self.import_manifest]
        late_subjects = {subject for subject, note in notes if note == participant_flow.LATE_ENTRY}
        if count := sum(scan.subject in late_subjects for scan in self.first_scans):
            notices.append(f"{count} subjects enter after baseline, with that later visit's label.")
        if count := len(self.config.accept):
            notices.append(f"The config accepts {count} scans or columns that a check stopped on.")
        return notices

    @cached_property
    def import_manifest(self) -> list[dict[str, str]]:
        sheet = expand_user_path(self.source)
        return [] if self.is_simulated else participant_flow.read_import_manifest(sheet)

    def count_flow(self, used_scan_names: Collection[str]) -> list[participant_flow.FlowStep]:
        """Return the participant flow, given the names of the scans that any study used."""
        return participant_flow.count_participant_flow(
            self.import_manifest, self.listed_scans, self.config.exclusion_reasons, used_scan_names
        )

    def find_timepoint_errors(self) -> list[str]:
        visits = ((scan.subject, scan.timepoint) for scan in self.scans)
        ambiguous = {} if self.config.timepoints else find_ambiguous_timepoints(visits)
        return [
            f"the order of the time points {names} of '{subject}' is ambiguous. Write dates "
            "as 2007-03-02, or put this line in the config, in the true order:\n"
            f"timepoints: {json.dumps(self.timepoints, ensure_ascii=False)}"
            for subject, names in list(ambiguous.items())[:1]
        ]

    @property
    def description(self) -> str:
        counts = Counter(scan.columns.get("diagnosis") for scan in self.first_scans)
        groups = ", ".join(f"{count} {name}" for name, count in counts.items() if name)
        noun = "visits" if self.config.input == "table" else "scans"
        noun = f"simulated {noun}" if self.is_simulated else noun
        sentences = [f"{len(self.scans)} {noun} of {len(self.first_scans)} subjects."]
        if groups:
            sentences.append(f"At the first time point: {groups}.")
        if len(self.timepoints) > MAX_LISTED_TIMEPOINTS:  # dates could identify subjects
            sentences.append(f"There are {len(self.timepoints)} time points.")
        elif any(self.timepoints):
            sentences.append(f"Time points: {', '.join(self.timepoints)}.")
        return " ".join(sentences)

    @cached_property
    def scans_by_name(self) -> dict[str, Scan]:
        """All scans to preprocess: the cohort's and any external atlases."""
        return {scan.name: scan for scan in self.scans + self.pinned_atlases}

    @cached_property
    def first_scans(self) -> list[Scan]:
        """Each subject's first scan."""
        by_subject: dict[str, Scan] = {}
        for scan in self.scans:
            by_subject.setdefault(scan.subject, scan)
        return list(by_subject.values())

    @cached_property
    def pinned_atlases(self) -> list[Scan]:
        by_name = {scan.subject: scan for scan in self.first_scans}
        by_name |= {scan.name: scan for scan in self.scans}
        return [
            by_name.get(entry)
            or Scan(
                f"outside-atlas-{number:02d}",
                resolve_user_path(entry),
                origin=f"`isml.atlas_scans` entry '{entry}', which is no scan of the cohort",
            )
            for number, entry in enumerate(self.config.isml.atlas_scans, start=1)
        ]

    def resolve_tasks(self, paper_tasks: Mapping[str, Task], scans: list[Scan]) -> dict[str, Task]:
        """Return the user's tasks, or else the `paper_tasks` that are feasible for `scans`."""
        user_tasks = {name: Task.from_config(t) for name, t in (self.config.tasks or {}).items()}
        tasks = user_tasks or paper_tasks
        resolved = {name: task.resolve_labels(self.scans) for name, task in tasks.items()}
        return resolved if user_tasks else filter_feasible_tasks(resolved, scans)

    def is_computed_covariate(self, column: str) -> bool:
        """Return whether preprocessing supplies `column`, as brain volume does for head size."""
        return column == HEAD_SIZE and self.has_t1_scans and not has_column(self.scans, column)

    def get_covariates(self, scans: Sequence[Scan], columns: Sequence[str]) -> dict[str, list[Any]]:
        """Return the names and values of `scans`. Column types are inferred on the whole cohort."""
        names = [scan.name for scan in scans]
        return {"scan": names} | {c: [self._get_values(c)[name] for name in names] for c in columns}

    def _get_values(self, column: str) -> dict[str, Any]:
        if column not in self._covariates:
            values = zip(self.scans, parse_covariate(self.scans, column), strict=True)
            self._covariates[column] = {scan.name: value for scan, value in values}
        return self._covariates[column]


def _fill_scanner_columns(scans: Iterable[Scan], used_columns: Iterable[str]) -> None:
    """Fill missing scanner cells of `used_columns` from the image headers."""
    columns = SCANNER_COLUMNS.keys() & {column.casefold() for column in used_columns}
    for scan in scans if columns else ():
        missing = [c for c in columns if is_missing(scan.columns.get(c, ""))]
        metadata = read_scanner_metadata(scan.image) if missing and scan.image else {}
        scan.columns.update({column: metadata.get(column, "") for column in missing})


def get_table_files(tables: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(split_worksheet_path(path)[0] for path in tables))


def get_label_columns(config: Config) -> set[str]:
    return {Task.from_config(t).column for t in (config.tasks or {}).values()} or {"diagnosis"}


def _list_design_columns(config: Config) -> list[str]:
    return [*config.confounds, *(column for _, column in config.splits or () if column)]
