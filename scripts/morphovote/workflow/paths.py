"""The files of the results directory that several rules share. {Braces} are wildcards."""

from pathlib import Path

from morphovote.inference.model_directory import ATLAS_PARTS
from morphovote.studies.registry import STUDY_TYPES

TEMPLATE_PARTS = ("t1", "gm", "wm", "cerebellum", "wall_depth")
# Whatever else a job reads is the user's, even if it lies in the results directory.
INTERMEDIATE_DIRECTORIES = (
    "scans",
    "work",
    "simulated",
    "audit",
    "report",
    "predict",
    *STUDY_TYPES,
)


class Paths:
    def __init__(self, results: Path) -> None:
        self.results, self.work, self.logs = results, (work := results / "work"), results / "logs"
        self.records, self.lock = results / ".records/jobs", results / ".records/lock"
        self.report_jobs = self.records / "report_jobs.txt"
        self.template = [work / f"template/{part}.nii.gz" for part in TEMPLATE_PARTS]
        self.parcellation = [
            work / "parcellation" / name for name in ("labels.nii.gz", "names.tsv")
        ]
        self.regions, self.hippocampi = results / "scans/regions.tsv", work / "hippocampi.tsv"
        self.sampled_maps = work / "primary/maps.npz"
        self.ranking = work / "{study}/ranked/{task}/at-{timepoint}.tsv"
        self.gm_mni = results / "scans/{scan}/gm_mni.nii.gz"
        self.converted = work / "scans/{scan}/converted.nii.gz"
        self.measures = work / "scans/{scan}/measures.json"
        self.aligned = [work / f"scans/{{scan}}/{part}.nii.gz" for part in ATLAS_PARTS]
        self.mosaic = results / "scans/{scan}/qc.jpg"
        self.qc, self.checksums = results / "scans/qc.tsv", results / "scans/checksums.tsv"
        self.qc_report, self.qc_passed = results / "scans/qc.html", work / "qc_passed.tsv"
        self.atlas_table = results / "isml/atlases.tsv"
        self.atlas = results / "isml/atlases/{view}_{part}.nii.gz"
        self.density = results / "isml/density/{scan}/{view}.nii.gz"
        self.splits = results / "{study}/splits/{task}.tsv"
        self.summaries = work / "{study}/summaries/at-{timepoint}.npz"
        # The directory of one repeat, or of one shuffle of the labels.
        self.repeat = work / "{study}/tasks/{task}/at-{timepoint}/{resampling}{number}"
        self.linear_model = work / "model/{task}/{view}.npz"
        self.predictions, self.shift = (
            results / "predict/predictions.tsv",
            results / "predict/shift.tsv",
        )
