"""What `train` records of a run, and whether `predict` can apply a model to a cohort."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from morphovote import __version__
from morphovote.cohort.cohort import Cohort
from morphovote.cohort.column_names import HEAD_SIZE, get_standard_name
from morphovote.cohort.covariates import find_missing_confounds, parse_covariate
from morphovote.cohort.sample_sheet import Scan, resolve_user_path
from morphovote.cohort.summary_statistics import summarize_cohort
from morphovote.cohort.tasks import Task
from morphovote.config import Config
from morphovote.exceptions import InputError, ValidationIssue, list_examples
from morphovote.imaging.parameters import DEFAULT_PARAMETERS
from morphovote.inference.manifest import (
    MODEL_FORMAT,
    Manifest,
    ModelSettings,
    SavedTask,
    TrainingDigests,
)
from morphovote.inference.model_directory import CEREBELLUM_FILE, ModelDirectory
from morphovote.inference.training_overlap import digest_name, find_training_rows, group_rows
from morphovote.studies.base import Study

INPUT_NAMES = {"head": "T1 scans", "brain": "T1 scans", "gm": "grey-matter maps", "table": "tables"}
SUMMARY_COLUMNS = ["age", "sex", HEAD_SIZE]


def plan_model(study: Study, view_count: int) -> ModelDirectory:
    """Return the model that `train` will write, without what it learns."""
    cohort, config = study.cohort, study.config
    settings = dict(config) | dict(config.isml) | {"recipe": DEFAULT_PARAMETERS}
    settings["own_cerebellum"] = bool(config.cerebellum_mask)
    settings["mask_as_head_size"] = cohort.is_computed_covariate(HEAD_SIZE)
    manifest = Manifest(
        format=MODEL_FORMAT,
        morphovote=__version__,
        method=config.train.method,
        simulated=cohort.is_simulated,
        settings=ModelSettings.model_validate(settings),
        views=max(view_count, 1),  # an invalid config may have none
        tasks={
            name: SavedTask(
                **task.to_config(), cohort=_summarize_task(cohort, task, study.get_scans(name))
            )
            for name, task in study.tasks.items()
        },
        trained_on=TrainingDigests(subject_digests=[], voxel_digests=[]),
    )
    return ModelDirectory(cohort.results / "model", manifest)


def _summarize_task(cohort: Cohort, task: Task, scans: list[Scan]) -> dict[str, list[float]]:
    covariates = cohort.get_covariates(scans, SUMMARY_COLUMNS)
    return summarize_cohort(
        task, [*map(task.get_label, scans)], {n: covariates[n] for n in SUMMARY_COLUMNS}
    )


def apply_model_settings(
    config: Config, user_values: Mapping[str, Any]
) -> tuple[Config, ModelDirectory | None]:
    """Return the config under which new scans are processed as the model's were, and the model."""
    if not config.model:
        return config, None
    model = ModelDirectory.read(resolve_user_path(config.model))
    saved, user_keys = model.settings, set(map(str.casefold, user_values))
    if "voxel_mm" in user_keys and config.voxel_mm != saved.voxel_mm:
        raise InputError(f"{model.path} has {saved.voxel_mm} mm voxels. Remove `voxel_mm`.")
    # A T1 scan could be a head or a brain, so only the other inputs follow from the model.
    input_type = (
        saved.input if saved.input in ("gm", "table") and "input" not in user_keys else config.input
    )
    if (expected := INPUT_NAMES[saved.input]) != INPUT_NAMES[input_type]:
        raise InputError(
            f"{model.path} was trained on {expected}. Give those, with `input: {saved.input}`."
        )
    if len(config.features) != (count := len(model.table_views)):
        raise InputError(f"{model.path} needs {count} `features`, in their order in training.")
    codes = {
        name: [
            *dict.fromkeys(saved.missing_values.get(name, []) + config.missing_values.get(name, []))
        ]
        for name in saved.missing_values | config.missing_values
    }
    mask = str(model.path / CEREBELLUM_FILE) if saved.own_cerebellum else None
    update = {"input": input_type, "voxel_mm": saved.voxel_mm, "confounds": saved.confounds}
    return config.model_copy(
        update=update | {"cerebellum_mask": mask, "missing_values": codes}
    ), model


@dataclass(frozen=True)
class PredictionPlan:
    cohort: Cohort
    model: ModelDirectory
    title, uses_tables = "The prediction", True

    @cached_property
    def tasks(self) -> dict[str, Task]:
        saved = self.model.manifest.tasks.items()
        return {
            name: Task.from_config(task).resolve_labels(self.cohort.scans) for name, task in saved
        }

    @property
    def sheet_columns(self) -> dict[str, bool]:
        """The columns whose values it uses, and whether each may be categorical."""
        numeric = [task.column for task in self.tasks.values() if not task.classes]
        columns = dict.fromkeys(SUMMARY_COLUMNS, True) | dict.fromkeys(numeric, False)
        return columns | {name: bool(self.model.get_levels(name)) for name in self._sheet_confounds}

    @property
    def _sheet_confounds(self) -> list[str]:
        saved = self.model.settings
        return [
            name for name in saved.confounds if name != HEAD_SIZE or not saved.mask_as_head_size
        ]

    @property
    def labels(self) -> dict[str, list[Any]]:
        return {
            name: [*map(task.get_label, self.cohort.scans)] for name, task in self.tasks.items()
        }

    def describe_cohorts(self) -> dict[str, Any]:
        """Return what the validation report needs of the training cohort and the new one."""
        cohort, scans = self.cohort, self.cohort.scans
        return {
            "class_names": {name: task.class_names for name, task in self.tasks.items()},
            "covariates": cohort.get_covariates(scans, SUMMARY_COLUMNS),
            "trained": {name: task.cohort for name, task in self.model.manifest.tasks.items()},
            "new": {
                name: _summarize_task(
                    cohort, task, [s for s in scans if task.get_label(s) is not None] or scans
                )
                for name, task in self.tasks.items()
            },
        }

    @cached_property
    def confounds(self) -> dict[str, list[Any]]:
        """The model decides which columns are categorical, and how their levels are spelled."""
        scans, model = self.cohort.scans, self.model
        columns: dict[str, list[Any]] = {"scan": [scan.name for scan in scans]}
        columns |= {name: [None] * len(scans) for name in model.settings.confounds}
        for name in self._sheet_confounds:
            if model.get_levels(name):
                columns[name] = [model.match_level(name, s.columns.get(name, "")) for s in scans]
            else:
                columns[name] = parse_covariate(scans, name, infer_categories=False)
        return columns

    def get_notices(self) -> list[str]:
        return [
            f"{count} scans are from sites that the model never saw. They get the mean effect of "
            "its own sites, and the flag new_site."
            for name in self._sheet_confounds
            if get_standard_name(name) == "site" and (count := len(self._list_unseen_levels(name)))
        ]

    def find_errors(self) -> list[ValidationIssue]:
        digests = set(self.model.manifest.trained_on.subject_digests)
        errors: list[ValidationIssue] = [
            InputError(
                f"{scan.origin or 'simulated'}: the model was trained on '{scan.subject}'. "
                "If this is another person of the same name, rename it.",
                exclude=[scan.subject],
            )
            for scan in self.cohort.scans
            if digest_name(scan.subject) in digests
        ]
        errors += self._find_training_rows()
        for name in self._sheet_confounds:
            errors += find_missing_confounds(self.cohort.scans, name, self.confounds[name])
            if get_standard_name(name) != "site":
                levels = dict.fromkeys(self._list_unseen_levels(name))
                errors += [self.model.format_unknown_category_error(name, v) for v in levels]
        return errors

    def _find_training_rows(self) -> Iterator[ValidationIssue]:
        cohort, saved = self.cohort, self.model.manifest.trained_on.tables
        tables, views = (
            cohort.get_readable_tables(),
            zip(self.model.table_views, cohort.features, strict=True),
        )
        rows = {view: tables[p].values for view, p in views if p in tables and not tables[p].errors}
        groups = [(values, saved[key]) for key, values in group_rows(rows).items() if key in saved]
        scans = [
            cohort.scans[i]
            for i in sorted({i for group in groups for i in find_training_rows(*group)})
        ]
        accepted = set(cohort.get_accepted_names(scans))
        if names := [scan.name for scan in scans if scan.name not in accepted]:
            yield InputError(
                f"{len(names)} rows of the feature tables equal rows that the model was trained "
                f"on, so their scores would be too good: {list_examples(names)}. Exclude them.",
                exclude=names,
                accept=names,
            )

    def _list_unseen_levels(self, confound: str) -> list[str]:
        levels = self.model.get_levels(confound)
        return [
            value for value in self.confounds[confound] if levels and value and value not in levels
        ]
