# `train` is a fold of a study with no test subject. `predict` applies what it saved.


if not MODEL:  # or `predict` could take its model for an output, and train it again
    TRAINED = RUN.trained_study
    TRAINING_SCANS = TRAINED.scans_by_timepoint[FIRST_VISIT]
    NEW_MODEL = plan_model(TRAINED, len(TRAINED.view_names))

    use rule python_job as split_for_model with:
        input:
            trigger=if_outdated("split_for_model"),
            atlases=if_atlases(TRAINED, PATHS.atlas_table),
            qc=lambda w: get_qc_gate("train"),
        output:
            splits=WORK / "model/{task}/split.tsv",
        log:
            LOGS / "split_for_model/{task}.log",
        params:
            command=call(
                "evaluation.create_splits.create_splits",
                plan=lambda w: TRAINED.plan_splits(w.task, "everyone"),
            ),

    if TRAINED is PRIMARY:

        use rule python_job as fit_stack with:
            input:
                trigger=if_outdated("fit_stack"),
                splits=rules.split_for_model.output.splits,
                sampled_maps=if_images(PATHS.sampled_maps),
                volumes=if_images(PATHS.regions),
                parcellation=if_images(*PATHS.parcellation),
                tables=FEATURE_FILES,
            output:
                linear_models=expand_paths(PATHS.linear_model, view=NEW_MODEL.views),
            log:
                LOGS / "fit_stack/{task}.log",
            params:
                command=call(
                    "training.fit_stack",
                    options=get_primary_options,
                    view_names=NEW_MODEL.views,
                    voxel_mm=CONFIG.voxel_mm,
                ),

    else:

        use rule python_job as fit_member with:
            input:
                trigger=if_outdated("fit_member"),
                data=get_view_data,
                atlas_gm=ATLAS_GM,
                splits=rules.split_for_model.output.splits,
            output:
                linear_model=PATHS.linear_model,
            log:
                LOGS / "fit_member/{task}/{view}.log",
            params:
                command=call(
                    "training.fit_view",
                    method=CONFIG.train.method,
                    options=get_view_options,
                    settings=SELECTOR_SETTINGS,
                ),

    use rule python_job as save_model with:
        input:
            trigger=if_outdated("save_model"),
            linear_models=expand_paths(PATHS.linear_model, task=TRAINED.tasks, view=NEW_MODEL.views),
            atlases=if_atlases(TRAINED, *ATLAS_FILES),
            checksums=if_images(PATHS.checksums),
            atlas_table=if_atlases(TRAINED, PATHS.atlas_table),
            cerebellum=[WORK / "template/cerebellum.nii.gz"] if CONFIG.cerebellum_mask else [],
            tables=get_table_files(TRAINED.table_paths),
            volumes=if_images(PATHS.regions),
        output:
            model_files=NEW_MODEL.output_paths,
        log:
            LOGS / "save_model.log",
        params:
            command=call(
                "training.save_model",
                manifest=NEW_MODEL.manifest,
                scans=list_scan_keys(TRAINING_SCANS),
                options=COHORT.get_table_options(TRAINING_SCANS, TRAINED.table_paths),
            ),

else:

    use rule python_job as register_to_model with:
        input:
            trigger=if_outdated("register_to_model"),
            aligned=PATHS.aligned,
            atlases=MODEL.atlas_paths,
        output:
            maps=expand_paths(WORK / "predict/{scan}/{view}.nii.gz", view=MODEL.atlas_views),
        log:
            LOGS / "register_to_model/{scan}.log",
        params:
            command=call(
                "imaging.register_to_atlases.register_to_atlases",
                parameters=PREPROCESSING,
                registration=MODEL.settings.registration,
                smoothing_fwhm_mm=MODEL.settings.smoothing_fwhm_mm,
            ),

    use rule python_job as score_scans with:
        input:
            trigger=if_outdated("score_scans"),
            model_files=MODEL.required_paths,
            data=FEATURE_FILES,
            maps=expand_scans(rules.register_to_model.output, COHORT.scans)
            or list_maps(COHORT.scans),
            qc=lambda w: get_qc_gate("predict"),
            checksums=if_images(PATHS.checksums),
            volumes=[PATHS.regions] if "regions" in (MODEL.manifest.training_summary or {}) else [],
        output:
            predictions=PATHS.predictions,
            shift=PATHS.shift,
            metrics=RESULTS / "predict/metrics.tsv",
        log:
            LOGS / "score_scans.log",
        params:
            command=call(
                "inference.score_scans",
                options=COHORT.get_table_options(COHORT.scans, COHORT.features),
                sites=lambda w: COHORT.get_covariates(COHORT.scans, ["site"])["site"],
                confounds=lambda w: RUN.prediction.confounds,
                labels=lambda w: RUN.prediction.labels,
                accepted_columns=COHORT.accepted_columns,
                captions=CAPTIONS,
            ),

    use rule python_job as write_validation with:
        input:
            trigger=if_outdated("write_validation"),
            predictions=PATHS.predictions,
            metrics=rules.score_scans.output.metrics,
            shift=PATHS.shift,
        output:
            page_path=RESULTS / "predict/report.html",
        log:
            LOGS / "write_validation.log",
        params:
            command=call(
                "reporting.validation_report.write_validation_report",
                cohorts=lambda w: RUN.prediction.describe_cohorts(),
                notices=lambda w: RUN.get_notices([RUN.prediction]),
            ),
