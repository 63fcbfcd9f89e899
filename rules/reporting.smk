# Tables, figures and the reports.


use rule python_job as write_qc_page with:
    input:
        trigger=if_outdated("write_qc_page"),
        qc=PATHS.qc,
        checksums=PATHS.checksums,
        mosaics=get_mosaics,
        atlases=partial(if_atlases_shown, [PATHS.atlas_table]),
        figures=partial(if_atlases_shown, list_rule_outputs("plot_atlases")),
    output:
        page_path=PATHS.qc_report,
    log:
        LOGS / "write_qc_page.log",
    params:
        command=call(
            "reporting.qc_report.write_qc_report",
            excluded=CONFIG.exclusion_reasons,
            accepted=COHORT.get_accepted_names(ALL_SCANS),
            accept_entries=CONFIG.accept,
            captions=CAPTIONS,
        ),


use rule python_job as publish_review with:
    input:
        trigger=if_outdated("publish_review"),
        predictions=rules.collect_predictions.output.predictions,
        metrics=rules.collect_predictions.output.metrics,
        baselines=rules.compare_methods.output.metrics,
        comparisons=rules.compare_methods.output.comparisons,
        permutations=rules.compare_methods.output.permutations,
        qc=if_images(PATHS.qc),
    output:
        subgroups=RESULTS / "{study}/subgroups.tsv",
        tables=list_table_files(
            "{study}",
            "performance",
            "subgroups",
            "comparisons",
            "demographics",
            *(["permutations"] if CONFIG.permutations else []),
        ),
        figures=list_figure_files("{study}", "performance"),
    log:
        LOGS / "publish_review/{study}.log",
    params:
        command=call(
            "reporting.tables.write_performance_tables",
            lead_method=get_study_value("lead_method"),
            duplicate_methods=get_study_value("duplicate_methods"),
            mask_as_head_size=COHORT.is_computed_covariate("head_size"),
            demographics_by_task=lambda w: STUDIES[w.study].get_demographics(),
            captions=get_study_value("captions"),
        ),


use rule python_job as publish_primary with:
    input:
        trigger=if_outdated("publish_primary"),
        predictions=RESULTS / "primary/predictions.tsv",
        tuning=RESULTS / "primary/tuning.tsv",
    output:
        probabilities=RESULTS / "primary/probabilities.tsv",
        tables=list_table_files(
            "primary", "views", *(["probabilities"] if any(PRIMARY.class_names.values()) else [])
        ),
        figures=list_figure_files("primary", *(f"{task}_fit" for task in PRIMARY.tasks)),
    log:
        LOGS / "publish_primary.log",
    params:
        command=call(
            "reporting.tables.write_primary_tables",
            lead_method=PRIMARY.lead_method,
            class_names=PRIMARY.class_names,
            captions=PRIMARY.captions,
        ),


use rule python_job as publish_isml with:
    input:
        trigger=if_outdated("publish_isml"),
        predictions=RESULTS / "isml/predictions.tsv",
        tuning=RESULTS / "isml/tuning.tsv",
        counts=rules.count_views.output.counts,
        view_metrics=rules.count_views.output.metrics,
        groups=expand_paths(rules.describe_subclasses.output.groups, task=ISML.tasks),
    output:
        tables=list_table_files(
            "isml",
            "table1",
            "table2",
            "views",
            "subclasses",
            "stability",
            *(["table1_published"] if ISML.paper_task_names else []),
        ),
        figures=list_figure_files("isml", "roc", "views"),
    log:
        LOGS / "publish_isml.log",
    params:
        command=call(
            "reporting.tables.write_isml_tables",
            class_names=ISML.class_names,
            paper_tasks=ISML.paper_task_names,
            lead_method=ISML.lead_method,
            duplicate_methods=ISML.duplicate_methods,
            atlases_pinned=bool(COHORT.pinned_atlases) if COHORT.has_images else None,
            captions=ISML.captions,
        ),


use rule python_job as publish_reduction with:
    input:
        trigger=if_outdated("publish_reduction"),
        predictions=RESULTS / "reduction/predictions.tsv",
        tuning=RESULTS / "reduction/tuning.tsv",
        curves=(
            get_batch_files("autoencoder_training.tsv", REDUCTION)
            if REDUCTION.autoencoder_tasks
            else []
        ),
        estimates=expand_paths(
            rules.estimate_dimensions.output,
            task=REDUCTION.tasks,
            timepoint=REDUCTION.scans_by_timepoint,
            resampling=["repeat"],
        ),
    output:
        dimensions=RESULTS / "reduction/dimensions.tsv",
        tables=list_table_files(
            "reduction",
            "ranking",
            "dimensions",
            "confusion",
            "maxima",
            *(f"accuracy_{method}" for method in REDUCTION.methods),
        ),
        training=expand_paths(
            RESULTS / "reduction/training/{task}.tsv", task=REDUCTION.autoencoder_tasks
        ),
        figures=list_figure_files(
            "reduction",
            *expand(
                "{task}_{name}", name=["roc", *REDUCTION.sweep_figures], task=[*REDUCTION.tasks]
            ),
            *(f"{task}_training" for task in REDUCTION.autoencoder_tasks),
        ),
    log:
        LOGS / "publish_reduction.log",
    params:
        command=call(
            "reporting.tables.write_reduction_tables",
            sweeps=REDUCTION.sweep_figures,
            paper_tasks=list(REDUCTION.paper_task_names),
            captions=REDUCTION.captions,
        ),


use rule python_job as publish_ranking with:
    input:
        trigger=if_outdated("publish_ranking"),
        job_rankings=get_study_files(PATHS.ranking),
        splits=get_study_files(PATHS.splits),
        summaries=get_study_files(PATHS.summaries),
        volumes=if_images(PATHS.regions),
        qc=if_images(PATHS.qc),
    output:
        ranking=RESULTS / "{study}" / f"{RANKED_UNITS}.tsv",
        tables=list_table_files("{study}", RANKED_UNITS),
    log:
        LOGS / "publish_ranking/{study}.log",
    params:
        command=call(
            "reporting.feature_ranking.write_ranking",
            covariates=get_ranking_covariates,
            strength_definitions=get_study_value("strength_definitions"),
            method=get_ranked_method,
            class_counts=lambda w: [*map(len, STUDIES[w.study].class_names.values())],
            captions=get_study_value("captions"),
        ),


if COHORT.has_images:

    use rule python_job as plot_selection with:
        input:
            trigger=if_outdated("plot_selection"),
            template=WORK / "template/t1.nii.gz",
            frequencies=rules.map_selection.output.maps,
            groups=rules.describe_subclasses.output.groups,
            differences=rules.describe_subclasses.output.differences,
        output:
            figures=list_figure_files("isml", "{task}_selection", "{task}_subclasses"),
        log:
            LOGS / "plot_selection/{task}.log",
        params:
            command=call(
                "reporting.figures.plot_selection", task=lambda w: w.task, captions=CAPTIONS
            ),

    use rule python_job as plot_patterns with:
        input:
            trigger=if_outdated("plot_patterns"),
            template=WORK / "template/t1.nii.gz",
            maps=expand_paths(PATTERN_MAPS, timepoint=REDUCTION.scans_by_timepoint),
        output:
            figures=list_figure_files("reduction", "{task}_patterns"),
        log:
            LOGS / "plot_patterns/{task}.log",
        params:
            command=call(
                "reporting.figures.plot_patterns",
                label="Grey-matter density for one standard deviation of the score",
                fwhm_mm=4,
                captions=CAPTIONS,
            ),

    use rule python_job as plot_correlations with:
        input:
            trigger=if_outdated("plot_correlations"),
            template=WORK / "template/t1.nii.gz",
            maps=rules.correlate_scores.output.maps,
        output:
            figures=list_figure_files("primary", "{task}_correlations"),
        log:
            LOGS / "plot_correlations/{task}.log",
        params:
            command=call(
                "reporting.figures.plot_patterns",
                label="Correlation of grey matter with the score",
                fwhm_mm=0,
                captions=CAPTIONS,
            ),


use rule python_job as publish_flow with:
    input:
        trigger=if_outdated("publish_flow"),
        predictions=get_study_predictions,
    output:
        tables=list_table_files("report", "flow", "tasks", "columns"),
    log:
        LOGS / "publish_flow.log",
    params:
        command=call(
            "reporting.tables.write_cohort_tables",
            steps=get_flow_steps,
            subject_count=len(COHORT.first_scans),
            columns=lambda w: list_columns(COHORT),
            unit="scans" if COHORT.has_images else "visits",
            studies=get_study_summaries,
            captions=CAPTIONS,
        ),


use rule python_job as write_report with:
    input:
        trigger=if_outdated("write_report"),
        result_files=get_report_files,
        user_files=RUN.user_files,
        qc=if_images(PATHS.qc),
    output:
        page_path=RESULTS / "report.html",
    log:
        LOGS / "write_report.log",
    params:
        command=call(
            "reporting.study_report.write_study_report",
            record_list=str(PATHS.report_jobs),
            maps=get_report_maps,
            config=CONFIG,
            cohort=COHORT.description,
            notices=lambda w: RUN.get_notices(RUN.selected_studies),
            has_dicom=lambda w: any(scan.image and is_dicom(scan.image) for scan in COHORT.scans),
            studies=get_study_summaries,
        ),
