# The run's objects, and the functions that build the rules' paths.
from functools import partial

from snakemake.settings.types import DeploymentMethod

from morphovote.cohort.cohort import get_table_files
from morphovote.cohort.column_listing import list_columns
from morphovote.cohort.sample_sheet import resolve_user_path
from morphovote.cohort.simulated_scans import list_simulated_scans
from morphovote.config import ReducerSettings, SelectorSettings
from morphovote.imaging.parameters import DEFAULT_PARAMETERS
from morphovote.imaging.scanner_metadata import is_dicom
from morphovote.inference.model_directory import ATLAS_PARTS
from morphovote.studies.base import FIRST_VISIT
from morphovote.workflow.conda import prepare_conda_file
from morphovote.workflow.context import RunContext
from morphovote.workflow.hooks import RunHooks
from morphovote.workflow.job_ledger import JobLedger
from morphovote.workflow.prediction_plan import plan_model
from morphovote.workflow.target_names import TARGETS

IS_MAIN_PROCESS = workflow.is_main_process  # and no job on a cluster
USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
RUN = RunContext(
    config, [*map(Path, workflow.configfiles)], logger.warning if IS_MAIN_PROCESS else None
)
CONFIG, COHORT, MODEL, PATHS, STUDIES = RUN.config, RUN.cohort, RUN.model, RUN.paths, RUN.studies
PRIMARY, ISML, REDUCTION = STUDIES["primary"], STUDIES["isml"], STUDIES["reduction"]
RESULTS, WORK, LOGS = PATHS.results, PATHS.work, PATHS.logs
JOB_COMMAND = [
    "python" if USES_CONDA else sys.executable,
    str(Path(workflow.basedir, "scripts/run_job.py")),
]
LEDGER = JobLedger(PATHS, rules, JOB_COMMAND, IS_MAIN_PROCESS)
HOOKS = RunHooks(RUN, LEDGER, logger.warning, USES_CONDA)
call = LEDGER.call
if IS_MAIN_PROCESS:
    RUN.validate_command(sys.argv)
else:
    HOOKS.prepare_jobs()

ALL_SCANS = list(COHORT.scans_by_name.values())  # with any atlases from outside the cohort
FEATURE_FILES = get_table_files(COHORT.features)
PREPROCESSING = MODEL.settings.recipe if MODEL else DEFAULT_PARAMETERS
SELECTOR_SETTINGS = SelectorSettings.from_sections(CONFIG, CONFIG.isml)
REDUCER_SETTINGS = ReducerSettings.from_sections(CONFIG, CONFIG.reduction)
CAPTIONS = {"simulated": COHORT.is_simulated, "note": "", "titles": {}}
RANKED_UNITS = "regions" if COHORT.has_images else "measures"


def if_outdated(rule_name):
    def get_triggers(w):
        # The default limit of 100 jobs a second is never reached, but it starts a timer for each
        # finished job, and the timers' polling makes the scheduler's cost quadratic.
        scheduling = workflow.scheduling_settings
        limit = scheduling and scheduling.max_jobs_per_timespan
        if limit and (limit.max_jobs, limit.timespan) == (100, 1):
            scheduling.max_jobs_per_timespan = None
        return LEDGER.find_triggers(rule_name, w)

    return get_triggers


# Paths


def expand_paths(patterns, **values):
    """Like expand(), but other wildcards stay open."""
    patterns = [patterns] if isinstance(patterns, str | Path) else patterns
    return expand([*map(str, patterns)], allow_missing=True, **{k: [*v] for k, v in values.items()})


def expand_scans(patterns, scans, **values):
    return expand_paths(patterns, scan=[scan.name for scan in scans], **values)


def if_images(*paths):
    return list(paths) if COHORT.has_images else []


def if_atlases(study, *paths):
    return if_images(*paths) if study.uses_atlases else []


def list_optional_file(path):
    return [resolve_user_path(str(path))] if path else []


def format_study_path(study, pattern):
    timepoints = [] if study.has_timepoints else [FIRST_VISIT]
    return expand_paths(pattern, study=[study.name], timepoint=timepoints or ["{timepoint}"])[0]


def get_repeat_path(study, name):
    """The pattern of a file of each task, time point, and repeat or shuffle."""
    return format_study_path(study, PATHS.repeat / name)


def list_repeat_files(study, name, task=None, resampling="repeat", numbers=None):
    """That file in all jobs of one task or of all; by default, in all of the study's repeats."""
    numbers = range(1, study.section.repeats + 1) if numbers is None else numbers
    values = {"timepoint": study.scans_by_timepoint, "resampling": [resampling], "number": numbers}
    return [
        path
        for key in ([task] if task else study.tasks)
        for path in expand_paths(
            get_repeat_path(study, name), task=[key], **values, batch=study.list_batches(key)
        )
    ]


def list_published_files(directory, kind, names, suffixes):
    """Snakemake's own report takes the first format; not of the audit, or of anyone's brain."""
    paths = expand_paths(
        RESULTS / directory / kind / "{name}.{suffix}", name=names, suffix=suffixes
    )
    for index, path in enumerate(paths):
        if path.endswith(suffixes[0]) and directory != "audit" and Path(path).stem != "atlases":
            paths[index] = report(path, category=directory, labels={"file": Path(path).name})
    return paths


def list_table_files(directory, *names):
    fragments = expand_paths(WORK / "tables" / directory / "{name}.html", name=names)
    return list_published_files(directory, "tables", names, ["tsv", "md", "tex"]) + fragments


def list_figure_files(directory, *names):
    return list_published_files(directory, "figures", names, ["png", "pdf"])


ATLAS_FILES = if_images(*expand_paths(PATHS.atlas, view=ISML.view_names, part=ATLAS_PARTS))
ATLAS_GM = if_images(*expand_paths(PATHS.atlas, part=["gm"]))
PATTERN_MAPS = expand_paths(
    RESULTS / "reduction/maps/{task}/{method}_at-{timepoint}.nii.gz",
    method=REDUCTION.explained_methods,
)
