# From the users' files, or simulated ones, to maps in MNI space and their QC.


use rule python_job as build_template with:
    input:
        trigger=if_outdated("build_template"),
        cerebellum_mask=list_optional_file(CONFIG.cerebellum_mask),
    output:
        template=PATHS.template,
    log:
        LOGS / "build_template.log",
    params:
        command=call("imaging.build_template.write_template"),


if COHORT.is_simulated:

    use rule python_job as simulate_group with:
        input:
            trigger=if_outdated("simulate_group"),
            template=PATHS.template,
        output:
            images=[
                scan.image
                for scan in list_simulated_scans(RESULTS, CONFIG.simulation, ["{group}"])
            ],
        log:
            LOGS / "simulate_group/{group}.log",
        params:
            command=call(
                "imaging.simulate_scans.simulate_group",
                config=CONFIG.simulation,
                diagnosis=lambda w: w.group,
                seed=CONFIG.seed,
            ),


if COHORT.has_t1_scans:

    use rule python_job as convert_dicom with:
        input:
            trigger=if_outdated("convert_dicom"),
            source=get_source_image,
        output:
            image=PATHS.converted,
            sidecar=WORK / "scans/{scan}/converted.json",
        log:
            LOGS / "convert_dicom/{scan}.log",
        params:
            command=call("imaging.convert_dicom.convert_dicom", name=get_scan_name),

    use rule python_job as preprocess_scan with:
        input:
            trigger=if_outdated("preprocess_scan"),
            image=get_nifti_image,
            input_mask=get_input_mask,
            template=PATHS.template,
        output:
            mask=RESULTS / "scans/{scan}/mask.nii.gz",
            tissues=RESULTS / "scans/{scan}/tissues.nii.gz",
            gm_mni=PATHS.gm_mni,
            t1_mni=WORK / "scans/{scan}/t1_mni.nii.gz",
            aligned=PATHS.aligned,
            measures=PATHS.measures,
        log:
            LOGS / "preprocess_scan/{scan}.log",
        params:
            command=call(
                "imaging.preprocess_scans.preprocess_t1",
                name=get_scan_name,
                input_type=CONFIG.input,
                voxel_mm=CONFIG.voxel_mm,
                parameters=PREPROCESSING,
            ),

    use rule python_job as draw_scan with:
        input:
            trigger=if_outdated("draw_scan"),
            image=get_nifti_image,
            tissues=rules.preprocess_scan.output.tissues,
            t1_mni=rules.preprocess_scan.output.t1_mni,
            gm_mni=PATHS.gm_mni,
            template_wm=WORK / "template/wm.nii.gz",
        output:
            mosaic=PATHS.mosaic,
        log:
            LOGS / "draw_scan/{scan}.log",
        params:
            command=call("imaging.plot_scans.plot_scan", name=get_scan_name, captions=CAPTIONS),

else:

    use rule python_job as adopt_map with:
        input:
            trigger=if_outdated("adopt_map"),
            image=get_source_image,
            template=PATHS.template,
        output:
            gm_mni=PATHS.gm_mni,
            aligned=PATHS.aligned,
        log:
            LOGS / "adopt_map/{scan}.log",
        params:
            command=call(
                "imaging.import_maps.import_map", name=get_scan_name, voxel_mm=CONFIG.voxel_mm
            ),


use rule python_job as build_parcellation with:
    input:
        trigger=if_outdated("build_parcellation"),
        user_files=get_table_files(map(Path, COHORT.parcellation.values())),
        brain=WORK / "template/t1.nii.gz",
    output:
        parcellation=PATHS.parcellation,
    log:
        LOGS / "build_parcellation.log",
    params:
        command=call("imaging.regional_volumes.build_parcellation", user_paths=COHORT.parcellation),


use rule python_job as measure_regions with:
    input:
        trigger=if_outdated("measure_regions"),
        maps=lambda w: list_maps(COHORT.scans),
        parcellation=PATHS.parcellation,
    output:
        regions=PATHS.regions,
        hippocampi=PATHS.hippocampi,
    log:
        LOGS / "measure_regions.log",
    params:
        command=call(
            "imaging.regional_volumes.measure_regions", options=make_map_options(COHORT.scans)
        ),


use rule python_job as collect_qc with:
    input:
        trigger=if_outdated("collect_qc"),
        maps=lambda w: list_maps(ALL_SCANS),
        measures=lambda w: list_measures(ALL_SCANS),
        template=PATHS.template,
    output:
        table=PATHS.qc,
        checksums=PATHS.checksums,
    log:
        LOGS / "collect_qc.log",
    params:
        command=call("imaging.quality_control.collect_qc", scans=list_scan_keys(ALL_SCANS)),


use rule python_job as pass_qc with:
    input:
        trigger=if_outdated("pass_qc"),
        table=PATHS.qc,
    output:
        passed=PATHS.qc_passed,
    log:
        LOGS / "pass_qc.log",
    params:
        command=call(
            "imaging.quality_control.enforce_qc",
            accepted=COHORT.get_accepted_names(ALL_SCANS),
            ignored_flags=["same_person"] if MODEL else [],
        ),
