"""The validation of a run's inputs, before any job starts. Only the main process does it."""

import csv
from collections.abc import Sequence
from pathlib import Path

from morphovote.cohort.cohort import Cohort
from morphovote.cohort.region_names import read_region_names
from morphovote.cohort.simulated_scans import SIMULATED_PREFIX
from morphovote.cohort.tasks import find_definition_errors
from morphovote.exceptions import InputError, ValidationIssue, prefix_error, raise_validation_errors
from morphovote.qc import sample_sheet_validation
from morphovote.qc.feature_table_validation import find_table_errors
from morphovote.studies.base import Study
from morphovote.workflow.paths import INTERMEDIATE_DIRECTORIES
from morphovote.workflow.prediction_plan import PredictionPlan

OUTPUT_DIRECTORIES = {*INTERMEDIATE_DIRECTORIES, "logs", "model"} - {"simulated"}
MAX_SCAN_COUNT = 5_000
FILES_WITH_SUBJECTS = (
    "scans/qc.tsv",
    "*/splits/*.tsv",
    "work/model/*/split.tsv",
    "predict/pre*.tsv",
)

Plan = Study | PredictionPlan


def validate_inputs(
    cohort: Cohort, plans: Sequence[Plan] = (), user_files: Sequence[Path] = ()
) -> None:
    """Raise one error for all faults of the sheet, the tables and the images' headers.

    The `plans` are validated when their targets are built. If the run is refused anyway, their
    errors are listed here too, to save a round.
    """
    count, errors = len(cohort.scans), list[ValidationIssue](cohort.sheet_errors)
    if count > MAX_SCAN_COUNT and not (cohort.is_for_prediction and cohort.features):
        cause = f"it lists {count:,} scans, above the limit of {MAX_SCAN_COUNT:,}."
        raise_validation_errors(
            cohort.source, [f"{cause} Split the cohort, or keep fewer time points."]
        )
    if not count:
        raise_validation_errors(cohort.source, [*errors, "`exclude` leaves no scan. Shorten it."])
    errors += [*_find_file_errors(cohort, user_files), *_find_read_errors(cohort)]
    errors += _find_parcellation_errors(cohort)
    for name, task in cohort.resolve_tasks({}, cohort.scans).items():
        errors += find_definition_errors(name, task, cohort.scans)
    if cohort.is_simulated and cohort.config.input != "brain":
        errors.append("its scans are stripped brains. Set `samples`, or remove `input`.")
    if cohort.is_simulated and _has_real_study(cohort.results):
        errors.append(
            f"`samples` is not set, and the simulation would replace the study in "
            f"{cohort.results}. Add `samples=YOUR-SHEET`; or, for the simulation, `results=OTHER`."
        )
    if errors := errors + _find_unknown_names(cohort):
        raise_validation_errors(cohort.source, errors + find_plan_errors(cohort, plans))


def find_plan_errors(cohort: Cohort, plans: Sequence[Plan]) -> list[ValidationIssue]:
    """Return the errors of the `plans`, and of the data that they use."""
    errors: list[ValidationIssue] = []
    try:
        if plans and not cohort.is_simulated:
            columns = {name: flag for plan in plans for name, flag in plan.sheet_columns.items()}
            errors += sample_sheet_validation.find_value_errors(cohort, columns)
            errors += sample_sheet_validation.find_summary_rows(cohort)
        if plans and not cohort.is_for_prediction:
            errors += sample_sheet_validation.find_repeated_persons(cohort)
            errors += sample_sheet_validation.find_confound_errors(cohort)
    except InputError as error:
        errors.append(error)
    if table_plans := [plan for plan in plans if plan.uses_tables]:
        studies = [plan for plan in table_plans if isinstance(plan, Study)]
        tasks = {n: (task, s.get_scans(n)) for s in studies for n, task in s.tasks.items()}
        errors += find_table_errors(cohort, tasks)
    errors += [prefix_error(plan.title, error) for plan in plans for error in plan.find_errors()]
    return list({str(error): error for error in errors}.values())


def _find_file_errors(cohort: Cohort, user_files: Sequence[Path]) -> list[str]:
    """Check the images' headers, and that no input lies where the run writes."""
    from morphovote.qc.image_validation import find_image_errors  # spares cluster jobs nibabel

    names = {scan.name for scan in cohort.scans}
    scans = [] if cohort.is_simulated else list(cohort.scans)
    scans += [scan for scan in cohort.pinned_atlases if scan.name not in names]
    files = [(scan.origin, path) for scan in scans for path in (scan.image, scan.mask) if path]
    outputs = [(cohort.results / name).resolve() for name in OUTPUT_DIRECTORIES]
    return find_image_errors(scans, are_maps=cohort.config.input == "gm") + [
        f"{origin}: {path} is among this run's outputs, and would be overwritten. Move it."
        for origin, path in [*files, *(("the config", path) for path in user_files)]
        if any(map(path.resolve().is_relative_to, outputs))
    ]


def _find_parcellation_errors(cohort: Cohort) -> list[ValidationIssue]:
    from morphovote.imaging.header_validation import open_image

    if cohort.parcellation and not cohort.has_images:
        return ["`parcellation` needs images, and `input` is `table`. Remove it."]
    errors: list[ValidationIssue] = []
    for key, path in cohort.parcellation.items():
        try:
            open_image(path) if key == "image" else read_region_names(Path(path))
        except InputError as error:
            errors.append(prefix_error(f"`parcellation.{key}`", error))
    return errors


def _find_read_errors(cohort: Cohort) -> list[ValidationIssue]:
    if not cohort.has_images and not cohort.features:
        return ["`input: table` needs a list of `features`. Add it."]
    errors: list[ValidationIssue] = []
    for path in cohort.features:
        try:
            raise_validation_errors(path, cohort.get_table(path).errors)
        except InputError as error:
            errors.append(error)
    return errors


def _find_unknown_names(cohort: Cohort) -> list[str]:
    """A misspelt name would leave its column in. A model takes only its own columns anyway."""
    tables, config = cohort.get_readable_tables(), cohort.config
    if cohort.is_for_prediction or len(tables) < len(cohort.features):
        return []
    table_columns = {column.name for table in tables.values() for column in table.columns}
    columns = table_columns | cohort.scans[0].columns.keys()
    scans = {name for scan in cohort.scans_by_name.values() for name in (scan.name, scan.subject)}
    accepted = [n for n in config.accept if not n.startswith(tuple(config.exclusion_reasons))]
    checks = [
        ("ignore", config.ignore, table_columns, "column of a feature table"),
        (
            "missing_values",
            config.missing_values,
            columns,
            "column of the sheet or of a feature table",
        ),
        (
            "accept",
            [n for n in accepted if n not in scans],
            columns,
            "scan, subject or column here",
        ),
    ]
    return [
        f"`{key}` names '{name}', which is no {expected}. Correct or remove it."
        for key, names, valid_names, expected in checks
        for name in names
        if name.casefold() not in valid_names
    ]


def _has_real_study(results: Path) -> bool:
    names = [path.parent.name for path in results.glob("scans/*/gm_mni.nii.gz")]
    for path in (path for pattern in FILES_WITH_SUBJECTS for path in results.glob(pattern)):
        with path.open(encoding="utf-8", errors="replace") as file:
            names.append(
                next(csv.DictReader(file, delimiter="\t"), {}).get("subject") or SIMULATED_PREFIX
            )
    return any(not name.startswith((SIMULATED_PREFIX, "outside-atlas-")) for name in names)
