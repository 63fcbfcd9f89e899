"""The workflow's targets and their summaries."""

from morphovote.studies.registry import STUDY_TYPES

TARGETS = {
    "report": "the configured studies, and report.html",
    "preprocess": "brain masks, tissue maps, regional volumes and scans/qc.html",
    **{name: cls.description for name, cls in STUDY_TYPES.items()},
    "audit": "how much common forms of data leakage would inflate the results",
    "train": "fit a model to the whole cohort, and save it in model/",
    "predict": "score new scans with a saved model (--config model=DIRECTORY)",
}
