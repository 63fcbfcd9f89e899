# The studies, from their splits to their predictions, baselines and tests.


use rule python_job as split_subjects with:
    input:
        trigger=if_outdated("split_subjects"),
        atlases=lambda w: if_atlases(STUDIES[w.study], PATHS.atlas_table),
        qc=lambda w: get_qc_gate(w.study),
    output:
        splits=PATHS.splits,
    log:
        LOGS / "split_subjects/{study}/{task}.log",
    params:
        command=call(
            "evaluation.create_splits.create_splits",
            plan=lambda w: STUDIES[w.study].plan_splits(w.task),
        ),


use rule python_job as summarise_scans with:
    input:
        trigger=if_outdated("summarise_scans"),
        data=get_timepoint_data,
    output:
        summaries=PATHS.summaries,
    log:
        LOGS / "summarise_scans/{study}/at-{timepoint}.log",
    params:
        command=call(
            "evaluation.summarize_scans.summarize_scans",
            subjects=lambda w: [scan.subject for scan in get_timepoint_scans(w)],
            options=get_timepoint_options,
            with_wavelets=lambda w: w.study == REDUCTION.name,
        ),


use rule python_job as sample_maps with:
    input:
        trigger=if_outdated("sample_maps"),
        maps=lambda w: list_maps(PRIMARY.scans_by_timepoint[FIRST_VISIT]),
        template_gm=WORK / "template/gm.nii.gz",
        qc=PATHS.qc_passed,
    output:
        sampled_maps=PATHS.sampled_maps,
    log:
        LOGS / "sample_maps.log",
    params:
        command=call(
            "evaluation.primary.sample_maps",
            options=lambda w: make_map_options(PRIMARY.scans_by_timepoint[FIRST_VISIT]),
        ),


use rule python_job as fit_primary with:
    input:
        trigger=if_outdated("fit_primary"),
        splits=format_study_path(PRIMARY, PATHS.splits),
        sampled_maps=if_images(PATHS.sampled_maps),
        volumes=if_images(PATHS.regions),
        tables=FEATURE_FILES,
    output:
        predictions=get_repeat_path(PRIMARY, "{batch}_predictions.tsv"),
        tuning=get_repeat_path(PRIMARY, "{batch}_tuning.tsv"),
        patterns=get_repeat_path(PRIMARY, "{batch}_patterns.npz"),
    log:
        LOGS / "fit_primary/{task}/{resampling}{number}-{batch}.log",
    params:
        command=call(
            "evaluation.primary.cross_validate_primary",
            context=get_job_context,
            options=get_primary_options,
            variants=get_primary_variants,
            estimator=get_primary_estimator,
            seed=CONFIG.seed,
        ),


use rule python_job as learn_view with:
    input:
        trigger=if_outdated("learn_view"),
        data=get_view_data,
        atlas_gm=ATLAS_GM,
        splits=format_study_path(ISML, PATHS.splits),
    output:
        features=get_repeat_path(ISML, "{view}.npz"),
    log:
        LOGS / "learn_view/{task}/{resampling}{number}-{view}.log",
    params:
        command=call(
            "evaluation.extract_features.extract_view_features",
            context=get_job_context,
            options=get_view_options,
        ),


use rule python_job as classify_folds with:
    input:
        trigger=if_outdated("classify_folds"),
        features=expand_paths(rules.learn_view.output.features, view=ISML.view_names),
        splits=format_study_path(ISML, PATHS.splits),
    output:
        predictions=get_repeat_path(ISML, "{batch}_predictions.tsv"),
        votes=get_repeat_path(ISML, "{batch}_votes.tsv"),
        tuning=get_repeat_path(ISML, "{batch}_tuning.tsv"),
        subclasses=get_repeat_path(ISML, "{batch}_subclasses.tsv"),
        supports=get_repeat_path(ISML, "{batch}_supports.npz"),
    log:
        LOGS / "classify_folds/{task}/{resampling}{number}-{batch}.log",
    params:
        command=call(
            "evaluation.isml.cross_validate_isml",
            context=get_job_context,
            fold_numbers=lambda w: ISML.list_batches(w.task)[w.batch],
            settings=SELECTOR_SETTINGS,
        ),


use rule python_job as estimate_dimensions with:
    input:
        trigger=if_outdated("estimate_dimensions"),
        summaries=format_study_path(REDUCTION, PATHS.summaries),
        splits=format_study_path(REDUCTION, PATHS.splits),
    output:
        dimensions=WORK / "reduction/tasks/{task}/at-{timepoint}/{resampling}_dimensions.tsv",
    log:
        LOGS / "estimate_dimensions/{task}/at-{timepoint}-{resampling}.log",
    params:
        command=call(
            "evaluation.reduction.write_dimensions",
            context=get_job_context,
            repeat_count=get_resampling_count,
        ),


use rule python_job as sweep_reducers with:
    input:
        trigger=if_outdated("sweep_reducers"),
        summaries=format_study_path(REDUCTION, PATHS.summaries),
        splits=format_study_path(REDUCTION, PATHS.splits),
        dimensions=rules.estimate_dimensions.output.dimensions,
    output:
        predictions=get_repeat_path(REDUCTION, "reducers_predictions.tsv"),
        tuning=get_repeat_path(REDUCTION, "reducers_tuning.tsv"),
    log:
        LOGS / "sweep_reducers/{task}/at-{timepoint}-{resampling}{number}.log",
    params:
        command=call(
            "evaluation.reduction.cross_validate_reducers",
            context=get_job_context,
            method_names=REDUCTION.reducers,
            settings=REDUCER_SETTINGS,
        ),


use rule python_job as train_autoencoder with:
    input:
        trigger=if_outdated("train_autoencoder"),
        maps=get_timepoint_data,
        splits=format_study_path(REDUCTION, PATHS.splits),
        dimensions=rules.estimate_dimensions.output.dimensions,
    output:
        predictions=get_repeat_path(REDUCTION, "autoencoder_predictions.tsv"),
        tuning=get_repeat_path(REDUCTION, "autoencoder_tuning.tsv"),
        training=get_repeat_path(REDUCTION, "autoencoder_training.tsv"),
    log:
        LOGS / "train_autoencoder/{task}/at-{timepoint}-{resampling}{number}.log",
    params:
        command=call(
            "evaluation.autoencoder.cross_validate_autoencoder",
            context=get_job_context,
            options=get_timepoint_options,
            settings=ReducerSettings(
                class_weights=CONFIG.class_weights, inner_folds=CONFIG.reduction.inner_folds
            ),
            uses_all_dimensions=CONFIG.reduction.autoencoder_dimensions == "all",
            seed=CONFIG.seed,
        ),


use rule python_job as collect_predictions with:
    input:
        trigger=if_outdated("collect_predictions"),
        job_predictions=get_batch_files("{batch}_predictions.tsv"),
        job_tuning=get_batch_files("{batch}_tuning.tsv"),
    output:
        predictions=RESULTS / "{study}/predictions.tsv",
        tuning=RESULTS / "{study}/tuning.tsv",
        metrics=RESULTS / "{study}/metrics.tsv",
    log:
        LOGS / "collect_predictions/{study}.log",
    params:
        command=call("evaluation.aggregate_results.collect_predictions"),


use rule python_job as count_views with:
    input:
        trigger=if_outdated("count_views"),
        job_votes=get_batch_files("{batch}_votes.tsv", ISML),
    output:
        votes=RESULTS / "isml/views/predictions.tsv",
        metrics=RESULTS / "isml/views/metrics.tsv",
        counts=RESULTS / "isml/views/counts.tsv",
    log:
        LOGS / "count_views.log",
    params:
        command=call("evaluation.aggregate_results.collect_votes", seed=CONFIG.seed),


use rule python_job as fit_baselines with:
    input:
        trigger=if_outdated("fit_baselines"),
        splits=PATHS.splits,
        summaries=get_study_files(PATHS.summaries),
        features=get_baseline_features,
        hippocampi=if_images(PATHS.hippocampi),
        qc=if_images(PATHS.qc),
    output:
        predictions=WORK / "{study}/baselines/{task}.tsv",
    log:
        LOGS / "fit_baselines/{study}/{task}.log",
    params:
        command=call(
            "evaluation.baselines.cross_validate_baselines",
            timepoints=lambda w: STUDIES[w.study].get_baseline_covariates(w.task),
            repeat_count=lambda w: STUDIES[w.study].section.repeats,
        ),


use rule python_job as compare_methods with:
    input:
        trigger=if_outdated("compare_methods"),
        study_predictions=rules.collect_predictions.output.predictions,
        job_predictions=get_study_files(rules.fit_baselines.output),
        permuted_predictions=get_permuted_predictions,
    output:
        permutations=[RESULTS / "{study}/permutations.tsv"] if CONFIG.permutations else [],
        predictions=RESULTS / "{study}/baselines/predictions.tsv",
        metrics=RESULTS / "{study}/baselines/metrics.tsv",
        comparisons=RESULTS / "{study}/comparisons.tsv",
    log:
        LOGS / "compare_methods/{study}.log",
    params:
        command=call(
            "evaluation.aggregate_results.write_comparisons",
            lead_method=get_study_value("lead_method"),
        ),
