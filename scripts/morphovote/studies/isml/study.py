"""The ISML study: its atlases, its jobs and its description."""

from functools import cached_property
from typing import ClassVar

from morphovote.cohort.sample_sheet import Scan
from morphovote.cohort.tasks import DEMENTIA
from morphovote.estimators.registry import CONCATENATED_SUFFIX, ISML_METHODS, make_view_names
from morphovote.exceptions import ValidationIssue
from morphovote.studies.base import Study
from morphovote.studies.isml.published_results import COMPARED_TASKS
from morphovote.studies.summary import ReportPart

# Subjects times views times folds. A smaller job would spend much of its time starting.
MIN_BATCH_SIZE = 1_000
ROUTES = {"direct": "directly", "composed": "through MNI space, with a refinement on the pair"}


class IsmlStudy(Study):
    name, label, title = "isml", "ISML", "The ISML study"
    description = "the multi-atlas study of Liu, Zhang and Shen"
    size_remedy = "Add subjects, lower `isml.folds`, or choose other `tasks`."
    table_notice, uses_atlases, plot_rule = (
        "Each feature table is one view.",
        True,
        "plot_selection",
    )
    map_rules: ClassVar = {"selection": "map_selection", "subclasses": "describe_subclasses"}
    strength_definitions: ClassVar = {
        "region": "the fraction of folds and atlases that selected a voxel, as the region's mean",
        "measure": "the fraction of folds that selected the measure",
    }
    methods, explained_methods, lead_method = ISML_METHODS, ISML_METHODS, "ISML"
    publish_rules = ("publish_isml",)

    @cached_property
    def view_names(self) -> list[str]:
        if not self.cohort.has_images:
            return make_view_names("table", len(self.cohort.features))
        return make_view_names("atlas", len(self.cohort.pinned_atlases) or self.config.isml.atlases)

    @cached_property
    def atlas_candidates(self) -> list[Scan]:
        scans = [scan for scan in self.cohort.first_scans if not self.cohort.is_in_test_set(scan)]
        diagnosed = [scan for scan in scans if scan.columns.get("diagnosis") in {"CN", *DEMENTIA}]
        return self.cohort.pinned_atlases or diagnosed or scans

    @property
    def duplicate_methods(self) -> list[str]:
        """With one view, concatenation and voting are one method."""
        names = [name for name in self.methods if name.endswith(CONCATENATED_SUFFIX)]
        return names if len(self.view_names) == 1 else []

    def list_batches(self, task: str) -> dict[str, list[int]]:
        """Return each job's fold numbers."""
        scans, grouping, count = self.get_scans(task), self.cohort.grouping, self.count_folds(task)
        numbers = range(1, 1 + (grouping.count_folds(scans, count) if grouping else count))
        size = -(-MIN_BATCH_SIZE // (len(scans) * len(self.view_names) or 1))
        return {f"fold{n}": list(numbers[n - 1 :][:size]) for n in numbers[::size]}

    def find_errors(self) -> list[ValidationIssue]:
        errors, cohort, count = super().find_errors(), self.cohort, len(self.view_names)
        if not self.tasks:
            return errors
        if names := [scan.name for scan in cohort.pinned_atlases if cohort.is_in_test_set(scan)]:
            errors.append(f"`isml.atlas_scans` names '{names[0]}' of the test set. Name another.")
        available = len(self.atlas_candidates)
        if cohort.has_images and not cohort.pinned_atlases and available < 2 * count:
            errors.append(
                f"isml.atlases={count} requires at least {2 * count} candidate scans; got "
                f"{available}. Set `isml.atlases` to {available // 2} or less."
            )
        return errors

    def describe_methods(self) -> str:
        isml, count, has_images = self.config.isml, len(self.view_names), self.cohort.has_images
        atlases = (
            "The atlases were fixed beforehand."
            if isml.atlas_scans
            else "The atlases were selected by affinity propagation (Frey and Dueck 2007), once "
            "for the cohort, among the scans that passed quality control, by image similarity "
            "alone and excluding outliers; this is the one step fitted outside the folds."
        )
        mask = "the authors' own mask" if self.config.cerebellum_mask else "a label on the template"
        features = (
            f"The cerebellum was removed by warping {mask} to each scan. {atlases} Their "
            f"subjects were never scored. Each scan was registered to each atlas "
            f"{ROUTES[isml.registration]}, and its density map smoothed by "
            f"{isml.smoothing_fwhm_mm:g} mm FWHM. In each atlas, the means of up to "
            f"{isml.features:,} adaptive regions (after Fan et al. 2007) were the features."
            if has_images
            else "Each feature table was one view."
        )
        classifier = (
            "One SVM was trained per view and combined by majority vote, or one SVM was trained on "
            "the concatenated features"
            if count > 1
            else "An SVM was trained on them"
        )
        return (
            f"The study followed Liu et al. 2015a, with {count} view{'s' * (count > 1)}. "
            f"{features} Features were z-scored and selected by correlation, COMPARE (Fan et al. "
            "2007; Guyon et al. 2002), LASSO (Tibshirani 1996) or ISML with up to "
            f"{isml.max_subclasses} sub-classes per class (Frey and Dueck 2007). {classifier}. "
            f"{self.describe_design(f'stratified {isml.folds}-fold cross-validation')}, with up to "
            f"{isml.inner_folds} inner folds for tuning"
            f"{', in which the regions were learned again' * has_images}."
        )

    def list_report_parts(self, performance: list[ReportPart]) -> list[ReportPart]:
        is_compared = bool({*self.paper_task_names.values()} & {*COMPARED_TASKS})
        subclasses = ["tables/subclasses", "tables/stability", "figures/*_subclasses"]
        views = ["figures/views", "tables/views"] if len(self.view_names) > 1 else []
        return [
            ReportPart(
                "Table 1. The methods compared", ["tables/table1", "tables/table1_published"], False
            ),
            ReportPart(
                "Table 2. Beside other published methods", ["tables/table2"] * is_compared, False
            ),
            ReportPart("Figure 3. ROC curves", ["figures/roc"], False),
            *performance,
            ReportPart("Sub-classes", subclasses),
            ReportPart("Single views and their vote", views),
        ]
