# morphovote: from T1 scans to the tables and figures of a classification study.
import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")
sys.path.insert(0, str(Path(workflow.basedir, "scripts")))


include: "rules/common.smk"
include: "rules/input_functions.smk"
include: "rules/job.smk"
include: "rules/preprocessing.smk"
include: "rules/atlases.smk"
include: "rules/evaluation.smk"
include: "rules/interpretation.smk"
include: "rules/leakage_audit.smk"
include: "rules/inference.smk"
include: "rules/reporting.smk"


rule all:
    default_target: True
    input:
        partial(get_target_files, "report"),


for target in TARGETS:

    rule:
        name:
            target
        input:
            partial(get_target_files, target),
