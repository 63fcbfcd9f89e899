# The rules' inputs and arguments, as functions of a job's wildcards `w`.


# Scans and maps


def list_scan_keys(scans):
    return [(scan.name, scan.subject) for scan in scans]


def list_maps(scans):
    """A user's own maps are read where they lie, which saves a job for each."""
    if COHORT.has_t1_scans:
        return expand_scans(PATHS.gm_mni, scans)
    return if_images(*(scan.image for scan in scans))


def list_measures(scans):
    return expand_scans(PATHS.measures, scans) if COHORT.has_t1_scans else []


def make_map_options(scans, study=None):
    return {
        "scans": [scan.name for scan in scans],
        "subjects": [scan.subject for scan in scans],
        "voxel_mm": CONFIG.voxel_mm,
        "fwhm_mm": study.smoothing_fwhm_mm if study else 0,
    }


def get_scan_name(w):
    return w.scan


def get_source_image(w):
    return COHORT.scans_by_name[w.scan].image


def get_nifti_image(w):
    image = get_source_image(w)
    return str(PATHS.converted).format(scan=w.scan) if is_dicom(image) else image


def get_input_mask(w):
    return list_optional_file(COHORT.scans_by_name[w.scan].mask)


def get_candidate_files(w):
    return expand_scans(PATHS.aligned, ISML.atlas_candidates)


def get_mosaics(w):
    return expand_scans(PATHS.mosaic, ALL_SCANS) if COHORT.has_t1_scans else []


def if_atlases_shown(paths, w):
    """On the QC page. A user's maps would need a job each, which `reduction` does without."""
    is_selected = ISML.name in CONFIG.studies and COHORT.has_t1_scans and not MODEL
    return list(paths) if is_selected and not ISML.find_errors() else []


# Studies


def get_qc_gate(target):
    """Validate the target, and return the file that all statistics wait for. So no target, and no
    file that is requested by name, skips a check."""
    RUN.validate_target(target)
    return if_images(PATHS.qc_passed)


def get_job_context(w):
    context = {key: w[key] for key in ("task", "timepoint") if key in w.keys()}
    if "number" in w.keys():
        context["repeat"] = int(w.number)
    if w.get("resampling") == "shuffle":
        context["shuffle_seed"] = CONFIG.seed
    return context


def get_timepoint_scans(w):
    return STUDIES[w.get("study", REDUCTION.name)].scans_by_timepoint[w.timepoint]


def get_timepoint_data(w):
    return list_maps(get_timepoint_scans(w)) if COHORT.has_images else FEATURE_FILES


def get_timepoint_options(w):
    scans, study = get_timepoint_scans(w), STUDIES[w.get("study", REDUCTION.name)]
    if COHORT.has_images:
        return make_map_options(scans, study)
    return COHORT.get_table_options(scans, COHORT.features)


def get_view_data(w):
    if COHORT.has_images:
        return expand_scans(PATHS.density, ISML.get_scans(w.task), view=[w.view])
    return get_table_files([COHORT.features[ISML.view_names.index(w.view)]])


def get_view_options(w):
    if COHORT.has_images:
        return {"features": CONFIG.isml.features, "region_fwhm_mm": CONFIG.isml.region_fwhm_mm}
    table = COHORT.features[ISML.view_names.index(w.view)]
    return COHORT.get_table_options(ISML.get_scans(w.task), [table])


def get_view_features(w, numbers=None):
    paths = list_repeat_files(ISML, "{view}.npz", w.task, numbers=numbers)
    return expand_paths(paths, view=ISML.view_names)


def get_baseline_features(w):
    return if_images(*get_view_features(w, [1])) if STUDIES[w.study].uses_atlases else []


def get_task_maps(w):
    return list_maps(ISML.get_scans(w.task))


def get_primary_variants(w):
    return PRIMARY.list_variants(PRIMARY.list_batches()[w.batch])


def get_primary_estimator(w):
    method = PRIMARY.list_batches()[w.batch]
    return PRIMARY.get_estimator(method) if method in CONFIG.primary.methods else None


def get_primary_options(w):
    return PRIMARY.get_view_options(w.task)


def get_resampling_count(w):
    shuffle_count = max(CONFIG.permutations, CONFIG.audit.shuffles)
    return CONFIG.reduction.repeats if w.resampling == "repeat" else shuffle_count


def get_batch_files(name, study=None):
    """An input function for that file of every job of a study, or of the job's task in it."""
    return lambda w: list_repeat_files(study or STUDIES[w.study], name, w.get("task"))


def get_study_files(pattern):
    """An input function for that file of every task and time point that the job leaves open."""

    def list_files(w):
        study = STUDIES[w.study]
        tasks = [w.task] if w.get("task") else study.tasks
        return expand_paths(
            pattern, study=[w.study], task=tasks, timepoint=study.scans_by_timepoint
        )

    return list_files


def get_study_value(name):
    """An argument that is an attribute of the job's study."""
    return lambda w: getattr(STUDIES[w.study], name)


def get_permuted_predictions(w):
    numbers = range(1, CONFIG.permutations + 1)
    return list_repeat_files(STUDIES[w.study], "{batch}_predictions.tsv", None, "shuffle", numbers)


def get_repeat_tuning(w):
    numbers, pattern = range(1, CONFIG.reduction.repeats + 1), rules.sweep_reducers.output.tuning
    return expand_paths(
        pattern, **{k: [v] for k, v in w.items()}, resampling=["repeat"], number=numbers
    )


def get_audited_tuning(w):
    return list_repeat_files(ISML, "{batch}_tuning.tsv", w.task, w.resampling, [w.number])


def get_audited_predictions(is_leaked, w):
    """Of each audited study: its first repeat, and its shuffles."""
    leaked = {
        ISML.name: [f"{view}_shortcuts.tsv" for view in ISML.view_names],
        REDUCTION.name: ["shortcuts.tsv"] if REDUCTION.reducers else [],
    }
    return [
        path
        for study in RUN.audited_studies
        for resampling, count in [("repeat", 1), ("shuffle", CONFIG.audit.shuffles)]
        for name in (leaked[study.name] if is_leaked else ["{batch}_predictions.tsv"])
        for path in list_repeat_files(study, name, None, resampling, range(1, count + 1))
    ]


# Reports and targets


def get_ranking_covariates(w):
    study = STUDIES[w.study]
    return {task: study.get_baseline_covariates(task) for task in study.tasks}


def get_ranked_method(w):
    study = STUDIES[w.study]
    return (
        study.lead_method
        if study.lead_method in study.explained_methods
        else study.explained_methods[0]
    )


def get_study_predictions(w):
    return [RESULTS / study.name / "predictions.tsv" for study in RUN.selected_studies]


def get_study_summaries(w):
    return {s.name: s.make_summary(is_first=not i) for i, s in enumerate(RUN.selected_studies)}


def get_flow_steps(w):
    groups = (scans for s in RUN.selected_studies for scans in s.scans_by_timepoint.values())
    steps = COHORT.count_flow({scan.name for scans in groups for scan in scans})
    return [(step.title, step.subjects, step.scans, step.is_loss) for step in steps]


def list_rule_outputs(*names):
    return [str(path) for name in names for path in getattr(rules, name).output]


def list_study_outputs(study):
    """A study's tables and figures."""
    names = ["publish_review", *study.publish_rules]
    if study.explained_methods:
        names += ["publish_ranking", *if_images(study.plot_rule)]
    return expand_paths(list_rule_outputs(*names), study=[study.name], task=study.tasks)


def get_report_files(w):
    files = list_rule_outputs("publish_flow")
    names = ["metrics", "baselines/metrics", "comparisons"]
    for study in RUN.selected_studies:
        files += [RESULTS / study.name / f"{name}.tsv" for name in names]
        files += list_study_outputs(study)
    return files


def get_report_maps(w):
    """By figure: the images that it shows."""
    return {
        f"{study.name}/figures/{task}_{figure}": [
            path
            for path in expand_paths(
                list_rule_outputs(rule_name), task=[task], timepoint=study.scans_by_timepoint
            )
            if path.endswith(".nii.gz")
        ]
        for study in if_images(*RUN.selected_studies)
        for figure, rule_name in study.map_rules.items()
        for task in study.tasks
    }


def get_target_files(target, w):
    RUN.validate_target(target)
    files = if_images(PATHS.qc_report)
    if target not in ("audit", "train") and ISML in RUN.get_plans(target):
        files += if_images(*list_rule_outputs("plot_atlases"))
    if target == "preprocess":
        return [*files, PATHS.regions, *expand_scans(PATHS.gm_mni, ALL_SCANS)]
    if target in STUDIES:
        return files + list_study_outputs(STUDIES[target])
    final_rules = {
        "train": "save_model",
        "predict": "write_validation",
        "audit": "collect_audit",
        "report": "write_report",
    }
    return files + list_rule_outputs(final_rules[target])
