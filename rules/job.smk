# What all rules share. Each inherits from python_job, and has:
#   trigger=if_outdated("its own name"), as its first input, and
#   command=call("module.function", ...), which names a function of morphovote.jobs. That function
#   gets the rule's other inputs, its outputs and those arguments, all by name.


wildcard_constraints:
    study="|".join(STUDIES),
    timepoint="[^/]+",
    scan="[^/]+",
    task="[^/]+",
    view=r"(atlas|table)\d+",
    resampling="repeat|shuffle",
    group="[A-Za-z]+",
    number=r"\d+",
    batch=r"(fold|method)\d+",


onstart:
    HOOKS.handle_start(is_touch=workflow.touch)


onsuccess:
    HOOKS.handle_success()


onerror:
    HOOKS.handle_error()


rule python_job:
    log:
        LOGS / "python_job.log",
    conda:
        prepare_conda_file(Path(workflow.basedir, "envs"), USES_CONDA)
    params:
        command="",
    shell:
        "{params.command}"
