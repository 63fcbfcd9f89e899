"""Load and validate a cohort without Snakemake."""

from morphovote.cohort.cohort import Cohort
from morphovote.config import load_config
from morphovote.exceptions import raise_validation_errors
from morphovote.studies.registry import STUDY_TYPES
from morphovote.workflow.input_validation import find_plan_errors, validate_inputs
from tests.factories import feature_tables


def load_validated_cohort(directory, **overrides):
    """Return the cohort of the tables in `directory`, or raise if a study rejects it."""
    values = feature_tables.CONFIG | {"results": "results"} | overrides
    values |= {key: str(directory / values[key]) for key in ("samples", "results")}
    values["features"] = [str(directory / name) for name in values["features"]]
    config = load_config(values)
    cohort = Cohort.from_config(config)
    studies = [cls(cohort) for name, cls in STUDY_TYPES.items() if name in config.studies]
    validate_inputs(cohort, studies)
    raise_validation_errors("The studies", find_plan_errors(cohort, studies))
    return cohort
