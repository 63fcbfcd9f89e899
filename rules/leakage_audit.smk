# The papers' studies again, under protocols that see the test subjects.


use rule python_job as audit_view with:
    input:
        trigger=if_outdated("audit_view"),
        data=get_view_data,
        atlas_gm=ATLAS_GM,
        splits=format_study_path(ISML, PATHS.splits),
        features=rules.learn_view.output.features,
        tuning=get_audited_tuning,
    output:
        predictions=get_repeat_path(ISML, "{view}_shortcuts.tsv"),
    log:
        LOGS / "audit_view/{task}/{resampling}{number}-{view}.log",
    params:
        command=call(
            "evaluation.leakage_audit.audit_view",
            context=get_job_context,
            view_name=lambda w: w.view,
            options=get_view_options,
            settings=SELECTOR_SETTINGS,
        ),


use rule python_job as audit_reducers with:
    input:
        trigger=if_outdated("audit_reducers"),
        summaries=format_study_path(REDUCTION, PATHS.summaries),
        splits=format_study_path(REDUCTION, PATHS.splits),
        tuning=rules.sweep_reducers.output.tuning,
    output:
        predictions=get_repeat_path(REDUCTION, "shortcuts.tsv"),
    log:
        LOGS / "audit_reducers/{task}/at-{timepoint}-{resampling}{number}.log",
    params:
        command=call(
            "evaluation.leakage_audit.audit_reducers",
            context=get_job_context,
            settings=REDUCER_SETTINGS,
        ),


use rule python_job as collect_audit with:
    input:
        trigger=if_outdated("collect_audit"),
        study_predictions=partial(get_audited_predictions, False),
        leaked_predictions=partial(get_audited_predictions, True),
    output:
        predictions=RESULTS / "audit/predictions.tsv",
        metrics=RESULTS / "audit/metrics.tsv",
        tables=list_table_files("audit", *(study.name for study in RUN.audited_studies)),
    log:
        LOGS / "collect_audit.log",
    params:
        command=call(
            "reporting.tables.write_audit",
            shuffle_count=CONFIG.audit.shuffles,
            captions=REDUCTION.captions,
        ),
