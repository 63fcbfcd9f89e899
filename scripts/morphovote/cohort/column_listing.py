"""The rows of report/tables/columns: the role of each column of each input table."""

from collections.abc import Iterator

from morphovote.cohort.cohort import Cohort, get_label_columns
from morphovote.cohort.column_names import HEAD_SIZE, find_visit_headings
from morphovote.cohort.column_roles import Column, Role
from morphovote.cohort.covariates import get_cells, parse_covariate
from morphovote.cohort.missing_values import is_missing
from morphovote.cohort.sample_sheet import expand_user_path
from morphovote.imaging.scanner_metadata import SCANNER_COLUMNS


def list_columns(cohort: Cohort) -> dict[str, list[tuple[str, str, str, int]]]:
    """Return, by file name, each column's name, role, reason and missing count."""
    sheet = "simulated" if cohort.is_simulated else expand_user_path(cohort.source).name
    tables = {sheet: list(_list_sheet_columns(cohort))}
    for path in cohort.features:
        name = f"{path.parent.name}/{path.name}" if path.name in tables else path.name
        tables[name] = cohort.get_table(path).columns
    return {
        name: [(c.name, str(c.role), c.reason, c.missing_count) for c in columns]
        for name, columns in tables.items()
    }


def _list_sheet_columns(cohort: Cohort) -> Iterator[Column]:
    scans, config = cohort.scans, cohort.config
    # A later entry overrides an earlier one.
    roles = dict.fromkeys(find_visit_headings(scans[0].columns), (Role.VISIT, "names the visit"))
    descriptive = [*cohort.clinical_scores, *SCANNER_COLUMNS]
    roles |= dict.fromkeys(descriptive, (Role.COVARIATE, "demographics table"))
    roles |= dict.fromkeys(cohort.coded_scores, (Role.IGNORED, "suspected missing-value code"))
    demographic = ["age", "sex", "site", HEAD_SIZE]
    roles |= dict.fromkeys(demographic, (Role.COVARIATE, "demographics and baselines"))
    roles |= dict.fromkeys(config.confounds, (Role.COVARIATE, "confound"))
    if cohort.grouping:
        roles[cohort.grouping.column] = Role.COVARIATE, "defines the splits"
    roles |= dict.fromkeys(get_label_columns(config), (Role.METADATA, "target of a task"))
    if config.input != "table":
        roles |= dict.fromkeys(["image", "mask"], (Role.METADATA, "file path"))
    roles["subject"] = Role.KEY, "names the subject"
    standard_names = {heading: name for name, heading in scans[0].headings.items()}
    for heading in (name for name in scans[0].columns if name not in scans[0].headings):
        name = standard_names.get(heading, heading)
        role, reason = roles.get(name) or roles.get(heading, (Role.IGNORED, "not used"))
        if role is Role.COVARIATE:
            missing_count = parse_covariate(scans, heading).count(None)
        else:
            missing_count = sum(map(is_missing, get_cells(scans, heading)))
        alias = "" if name == heading else f", as {name}"
        yield Column(heading, role, reason + alias, missing_count)
