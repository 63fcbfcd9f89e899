# What the methods learned: which voxels or measures, which patterns, and which sub-classes.


use rule python_job as correlate_scores with:
    input:
        trigger=if_outdated("correlate_scores"),
        patterns=get_batch_files("{batch}_patterns.npz", PRIMARY),
        parcellation=if_images(*PATHS.parcellation),
    output:
        maps=if_images(RESULTS / "primary/maps/{task}.nii.gz"),
        ranking=format_study_path(PRIMARY, PATHS.ranking),
    log:
        LOGS / "correlate_scores/{task}.log",
    params:
        command=call(
            "interpretation.score_correlations.correlate_scores",
            context=get_job_context,
            methods=PRIMARY.list_batches(),
            lead_method=PRIMARY.lead_method,
            tables={name: path.name for name, path in PRIMARY.tables.items()},
            voxel_mm=CONFIG.voxel_mm,
        ),


if COHORT.has_images:

    use rule python_job as map_selection with:
        input:
            trigger=if_outdated("map_selection"),
            features=get_view_features,
            supports=get_batch_files("{batch}_supports.npz", ISML),
            atlases=ATLAS_FILES,
            parcellation=PATHS.parcellation,
        output:
            maps=expand_paths(RESULTS / "isml/maps/{task}_{method}.nii.gz", method=ISML.methods),
            regions=RESULTS / "isml/regions/{task}.tsv",
            ranking=format_study_path(ISML, PATHS.ranking),
        log:
            LOGS / "map_selection/{task}.log",
        params:
            command=call(
                "interpretation.selection_frequency.map_selection",
                context=get_job_context,
                view_names=ISML.view_names,
            ),

    use rule python_job as map_patterns with:
        input:
            trigger=if_outdated("map_patterns"),
            maps=get_timepoint_data,
            summaries=format_study_path(REDUCTION, PATHS.summaries),
            splits=format_study_path(REDUCTION, PATHS.splits),
            tuning=get_repeat_tuning,
            parcellation=PATHS.parcellation,
        output:
            patterns=PATTERN_MAPS,
            ranking=format_study_path(REDUCTION, PATHS.ranking),
        log:
            LOGS / "map_patterns/{task}/at-{timepoint}.log",
        params:
            command=call(
                "interpretation.activation_patterns.map_patterns",
                context=get_job_context,
                method_names=REDUCTION.explained_methods,
                settings=REDUCER_SETTINGS,
                options=get_timepoint_options,
            ),

else:

    use rule python_job as count_measures with:
        input:
            trigger=if_outdated("count_measures"),
            data=FEATURE_FILES,
            supports=get_batch_files("{batch}_supports.npz", ISML),
        output:
            frequencies=RESULTS / "isml/selected/{task}.tsv",
            ranking=format_study_path(ISML, PATHS.ranking),
        log:
            LOGS / "count_measures/{task}.log",
        params:
            command=call(
                "interpretation.selection_frequency.count_measures",
                context=get_job_context,
                view_names=ISML.view_names,
                options=lambda w: COHORT.get_table_options(
                    ISML.get_scans(w.task), COHORT.features
                ),
            ),

    use rule python_job as correlate_measures with:
        input:
            trigger=if_outdated("correlate_measures"),
            summaries=format_study_path(REDUCTION, PATHS.summaries),
            splits=format_study_path(REDUCTION, PATHS.splits),
            tuning=get_repeat_tuning,
        output:
            ranking=format_study_path(REDUCTION, PATHS.ranking),
        log:
            LOGS / "correlate_measures/{task}/at-{timepoint}.log",
        params:
            command=call(
                "interpretation.activation_patterns.correlate_measures",
                context=get_job_context,
                method_names=REDUCTION.explained_methods,
                settings=REDUCER_SETTINGS,
            ),


use rule python_job as describe_subclasses with:
    input:
        trigger=if_outdated("describe_subclasses"),
        assignments=get_batch_files("{batch}_subclasses.tsv", ISML),
        maps=get_task_maps,
        qc=if_images(PATHS.qc),
    output:
        membership=RESULTS / "isml/subclasses/{task}_members.tsv",
        groups=RESULTS / "isml/subclasses/{task}_groups.tsv",
        differences=if_images(RESULTS / "isml/subclasses/{task}_differences.nii.gz"),
    log:
        LOGS / "describe_subclasses/{task}.log",
    params:
        command=call(
            "interpretation.subclasses.write_subclasses",
            class_names=lambda w: ISML.class_names[w.task],
            covariates=lambda w: ISML.get_covariates(
                w.task, ISML.get_scans(w.task), ["age", "sex"]
            ),
            options=lambda w: make_map_options(ISML.get_scans(w.task), ISML),
        ),
