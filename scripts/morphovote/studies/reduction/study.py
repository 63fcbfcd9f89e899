"""The reduction study: its time points, its jobs and its description."""

from functools import cached_property
from typing import ClassVar

from morphovote.cohort.sample_sheet import Scan
from morphovote.cohort.tasks import REDUCTION_TASKS
from morphovote.estimators.registry import (
    AUTOENCODER,
    IMAGE_ONLY_METHODS,
    LINEAR_REDUCERS,
    REDUCERS,
    REDUCTION_METHODS,
)
from morphovote.exceptions import ValidationIssue
from morphovote.studies.base import Study
from morphovote.studies.reduction.published_results import TABLES
from morphovote.studies.summary import ReportPart
from morphovote.utils.text import join_names

UNNAMED_TIMEPOINT, LEAD_METHOD = "baseline", "DWT+PCA"
CITATIONS = {
    "Wall et al. 2003": ["PCA", "SVD-PCA"],
    "Schölkopf et al. 1998": ["PKPCA", "GKPCA"],
    "Khedher et al. 2015": ["PLS"],
    "Tenenbaum et al. 2000": ["Isomap"],
    "Roweis and Saul 2000": ["LLE"],
    "Herrera et al. 2013": ["DWT+PCA", "DWT+MI"],
    "Kramer 1991": ["Autoencoder"],
}


class ReductionStudy(Study):
    name, label, title = "reduction", "Reduction", "The reduction study"
    description = "the dimensionality reduction study of Aow Yong and Rahim"
    paper_tasks, splitter, min_class_size, has_timepoints = REDUCTION_TASKS, "halves", 6, True
    size_remedy = "Add subjects, or list the fuller time points in `reduction.timepoints`."
    table_notice = f"{', '.join(IMAGE_ONLY_METHODS)} need images, and are left out."
    plot_rule, publish_rules = "plot_patterns", ("publish_reduction",)
    map_rules: ClassVar = {"patterns": "map_patterns"}
    strength_definitions: ClassVar = {
        "region": "the region's mean absolute change in grey-matter density for one standard "
        "deviation of the score",
        "measure": "the measure's absolute correlation with the score",
    }

    @cached_property
    def eligible_scans(self) -> dict[str, list[Scan]]:
        requested = self.config.reduction.timepoints or self.cohort.timepoints
        groups: dict[str, list[Scan]] = {n: [] for n in self.cohort.timepoints if n in requested}
        for scan in self.cohort.scans:
            groups.get(scan.timepoint, []).append(scan)
        return {name or UNNAMED_TIMEPOINT: scans for name, scans in groups.items() if scans}

    @property
    def methods(self) -> list[str]:
        requested = {*(self.config.reduction.methods or REDUCTION_METHODS)}
        requested -= {*([] if self.cohort.has_images else IMAGE_ONLY_METHODS)}
        return [name for name in REDUCTION_METHODS if name in requested]

    @property
    def lead_method(self) -> str:
        return LEAD_METHOD if LEAD_METHOD in self.methods else self.methods[0]

    @property
    def explained_methods(self) -> list[str]:
        return [name for name in self.methods if name in LINEAR_REDUCERS]

    @property
    def reducers(self) -> list[str]:
        return [name for name in self.methods if name in REDUCERS]

    @property
    def autoencoder_tasks(self) -> list[str]:
        return list(self.tasks) if AUTOENCODER in self.methods else []

    @property
    def sweep_figures(self) -> dict[str, list[str]]:
        """The methods in each figure of accuracy: a ranking of features has an axis of its own."""
        ranked = [name for name in self.reducers if REDUCERS[name][1] == "wavelets"]
        figures = {"dimensions": [m for m in self.methods if m not in ranked], "features": ranked}
        return {name: methods for name, methods in figures.items() if methods}

    def list_batches(self, task: str) -> dict[str, None]:
        return dict.fromkeys("reducers" if m in REDUCERS else "autoencoder" for m in self.methods)

    def find_config_errors(self) -> list[ValidationIssue]:
        choices = {"methods": REDUCTION_METHODS, "timepoints": list(self.scans_by_timepoint)}
        errors: list[ValidationIssue] = [
            f"`reduction.{key}` names '{name}', which is none of {', '.join(names)}. Correct it."
            for key, names in choices.items()
            for name in getattr(self.section, key)
            if name not in names
        ]
        if not self.methods and not errors:
            errors.append(f"{self.table_notice} Name others in `reduction.methods`.")
        return errors

    def describe_methods(self) -> str:
        fwhm, has_images = self.smoothing_fwhm_mm, self.cohort.has_images
        maps = f"Maps, smoothed by {fwhm:g} mm FWHM," if fwhm else "Unsmoothed maps"
        cited = {key: [n for n in names if n in self.methods] for key, names in CITATIONS.items()}
        names = [f"{join_names(names)} ({key})" for key, names in cited.items() if names]
        names += [n for n in self.methods if all(n not in names for names in cited.values())]
        return (
            "The study followed Aow Yong and Rahim. "
            f"{self.describe_design('a stratified 50:50 holdout split')}. "
            f"{maps if has_images else 'Z-scored measures'} were reduced by {join_names(names)}. "
            "The dimension was that of MLE (Levina and Bickel 2004), EigValue (Fukunaga and Olsen "
            "1971), CorrDim (Grassberger and Procaccia 1983) or DANCo (Ceruti et al. 2014), or the "
            f"best in up to {self.section.inner_folds} inner folds."
        ) + " Brain patterns followed Haufe et al. 2014." * bool(
            has_images and self.explained_methods
        )

    def list_report_parts(self, performance: list[ReportPart]) -> list[ReportPart]:
        titles = {
            m: f"Table {TABLES[m]}. {m}" if m in TABLES else f"Accuracy of {m}"
            for m in self.methods
        }
        return [
            ReportPart("Table I. Intrinsic dimensions", ["tables/dimensions"], False),
            *(ReportPart(title, [f"tables/accuracy_{name}"]) for name, title in titles.items()),
            ReportPart("Figures 2 to 5. Accuracy over dimensions", ["figures/*_dimensions"], False),
            ReportPart("Accuracy over wavelet features", ["figures/*_features"]),
            ReportPart("The curves' maxima", ["tables/maxima"], None),
            ReportPart("The methods ranked", ["tables/ranking"]),
            ReportPart("Table V. Confusion counts", ["tables/confusion"]),
            ReportPart("ROC curves", ["figures/*_roc"]),
            *performance,
            ReportPart("The autoencoder's training", ["figures/*_training"]),
        ]
