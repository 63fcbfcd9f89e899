"""The primary study: Stack and a user's estimators, on every view, for any kind of target."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from morphovote.cohort.sample_sheet import NAME_RULE, SAFE_NAME
from morphovote.cohort.table_reader import split_worksheet_path
from morphovote.cohort.tasks import count_class_sizes
from morphovote.config import EstimatorConfig
from morphovote.estimators.registry import IMAGE_VIEWS, STACK, TABLES_ALONE
from morphovote.exceptions import InputError, ValidationIssue, prefix_error
from morphovote.studies.base import Study
from morphovote.studies.primary.estimator_source import EstimatorSource, find_estimator_source
from morphovote.studies.summary import ReportPart
from morphovote.utils.text import join_names

# Predictions are joined with the baselines' by name.
RESERVED_NAMES = (STACK, "Age", "Sex", "Age+sex", "Hippocampus", "GM volume", "Site")
RESERVED_SUFFIXES = (" alone", "Voxel SVM", "Voxel ridge", "All-measures SVM", "All-measures ridge")
MAX_ABLATED_SOURCES = 8  # each costs one more fit of Stack


class PrimaryStudy(Study):
    name, label, title = "primary", "Primary", "The primary study"
    description = "your own classification or regression study"
    is_replication, smoothing_fwhm_mm, plot_rule = False, 6.0, "plot_correlations"
    publish_rules = ("publish_primary",)
    map_rules: ClassVar = {"correlations": "correlate_scores"}
    strength_definitions: ClassVar = {
        "region": "the mean absolute correlation of the region's voxels with the score",
        "measure": "the measure's absolute correlation with the score",
    }

    @property
    def methods(self) -> list[str]:
        return [STACK, *self.config.primary.methods]

    @property
    def explained_methods(self) -> list[str]:
        return self.methods

    @property
    def lead_method(self) -> str:
        return self.config.primary.lead

    @property
    def tables(self) -> dict[str, Path]:
        """By the name of its view: its worksheet's, or its file's."""
        return {split_worksheet_path(path)[1] or path.stem: path for path in self.cohort.features}

    @property
    def view_names(self) -> list[str]:
        return [*(IMAGE_VIEWS if self.cohort.has_images else []), *self.tables]

    def count_folds(self, task: str) -> int:
        """Return no more than the smallest class, or the groups, can fill."""
        sizes = [*count_class_sizes(self.tasks[task], self.get_scans(task)).values()]
        if grouping := self.cohort.grouping:
            sizes.append(len({*map(grouping.get_group, self.get_scans(task))}))
        return max(2, min(super().count_folds(task), *sizes))

    def list_batches(self, task: str = "") -> dict[str, str]:
        """Return each job's method."""
        return {f"method{number}": name for number, name in enumerate(self.methods, start=1)}

    @cached_property
    def estimator_sources(self) -> dict[str, EstimatorSource]:
        return {
            name: find_estimator_source(config.estimator, self.cohort.module_directories)
            for name, config in self.config.primary.methods.items()
        }

    @property
    def source_digests(self) -> list[str]:
        return [source.digest for source in self.estimator_sources.values()]

    def get_estimator(self, method: str) -> tuple[EstimatorConfig, list[str], str]:
        """Return a user's method's config, its modules' directories and a digest of their code."""
        source = self.estimator_sources[method]
        directories = [
            str(directory)
            for directory in self.cohort.module_directories
            if any(path.is_relative_to(directory) for path in source.local_files)
        ]
        return self.config.primary.methods[method], directories, source.digest

    @property
    def source_views(self) -> dict[str, list[str]]:
        """The views of each source of data: the images, and each table."""
        images = {"images": IMAGE_VIEWS} if self.cohort.has_images else {}
        return images | {name: [name] for name in self.tables}

    @property
    def ablations(self) -> dict[str, str]:
        has_images, names = self.cohort.has_images, {}
        if not 1 < len(self.source_views) <= MAX_ABLATED_SOURCES:
            return {"images": TABLES_ALONE} if self.tables and has_images else {}
        for source in self.source_views:
            first, *others = (name for name in self.source_views if name != source)
            if has_images and source == "images":
                names[source] = TABLES_ALONE
            elif others:
                names[source] = f"{STACK} without {source}"
            else:
                names[source] = "Images alone" if has_images else f"{first} alone"
        return names

    def list_variants(self, method: str) -> dict[str, list[str]]:
        """Return each variant's views. Stack also runs without each source, to show its gain."""
        if method != STACK:
            return {method: self.config.primary.methods[method].views or self.view_names}
        variants = {STACK: self.view_names}
        variants |= {f"{name} alone": [name] for name in self.tables if len(self.tables) > 1}
        for source, name in self.ablations.items():
            variants[name] = [v for v in self.view_names if v not in self.source_views[source]]
        return variants

    def get_view_options(self, task: str) -> dict[str, Any]:
        """Return the keywords of `load_primary_views`."""
        tables = self.cohort.get_table_options(scans := self.get_scans(task), self.cohort.features)
        return {"scans": [s.name for s in scans], "tables": tables, "table_names": [*self.tables]}

    def find_config_errors(self) -> list[ValidationIssue]:
        errors: list[ValidationIssue] = []
        has_images = self.cohort.has_images
        if (
            len(set(self.view_names)) < len(self.cohort.features) + len(IMAGE_VIEWS) * has_images
            or "Tables" in self.tables
            or (has_images and "images" in map(str.casefold, self.tables))
        ):
            errors.append(
                "each of `features` is a view named after its file, so no two may share a name, "
                f"and none be called {', '.join(IMAGE_VIEWS)}, images or Tables. Rename one."
            )
        if self.lead_method not in self.methods:
            errors.append(f"`primary.lead` must be one of {', '.join(self.methods)}.")
        for name in self.config.primary.methods:
            try:
                self._validate_method(name)
            except InputError as error:
                errors.append(prefix_error(f"`primary.methods.{name}`", error))
        return errors

    def _validate_method(self, name: str) -> None:
        from morphovote.estimators.loading import validate_estimator  # imports scikit-learn

        is_reserved = name in (*RESERVED_NAMES, *self.ablations.values())
        if is_reserved or name.endswith(RESERVED_SUFFIXES) or not SAFE_NAME.fullmatch(name):
            raise InputError(f"its name must be no other method's, and {NAME_RULE}. Rename it.")
        if unknown := [v for v in self.list_variants(name)[name] if v not in self.view_names]:
            views = ", ".join(self.view_names)
            raise InputError(f"'{unknown[0]}' is none of the views {views}. Correct it.")
        is_classifier = validate_estimator(*self.get_estimator(name)[:2])
        others = [n for n, t in self.tasks.items() if t.target.is_classification != is_classifier]
        if others and (name == self.lead_method or len(others) == len(self.tasks)):
            estimator_type = "classifier" if is_classifier else "regressor"
            raise InputError(
                f"a {estimator_type} cannot do the task '{others[0]}'. Name another estimator."
            )

    def describe_methods(self) -> str:
        primary, views, extras = self.config.primary, [], []
        if self.cohort.has_images:
            scaling = " and divided by the brain mask's volume" * self.cohort.has_t1_scans
            views += [f"the maps (smoothed by 6 mm FWHM{scaling})", "the regional volumes"]
        views += ["the feature tables"] if self.tables else []
        if any(self.class_names.values()):
            extras.append(
                "A logistic fit to those gave probabilities (Platt 1999), which were thresholded "
                "at the training prevalence."
            )
        if names := [f"{name} ({config.estimator})" for name, config in primary.methods.items()]:
            extras.append(
                f"{join_names(names)} took the z-scored features, tuned in the same inner folds."
            )
            if self.config.confounds:
                extras.append("For those, tied features were replaced by randomised normal scores.")
        counts = list(map(self.count_folds, self.tasks))
        folds = " to ".join(map(str, sorted({min(counts), max(counts)})))
        extras.append(self.describe_design(f"stratified cross-validation with {folds} folds"))
        return (
            f"The study used {join_names(views)}. Stack fitted ridge regressions (Hoerl and "
            "Kennard 1970) to each, with the z-scored features weighted by their correlation with "
            "the target to the powers 0, 2, 6 and 16, and blended them (Wolpert 1992) by their "
            f"predictions in up to {primary.inner_folds} inner folds. {' '.join(extras)}."
        )

    def list_report_parts(self, performance: list[ReportPart]) -> list[ReportPart]:
        return [
            ReportPart("Predictions", ["figures/*_fit"], False),
            *performance,
            ReportPart("Probabilities", ["tables/probabilities"]),
            ReportPart("Each view's contribution", ["tables/views"]),
        ]
