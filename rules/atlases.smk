# The ISML study's atlases, and every scan's map in each.


use rule python_job as choose_atlases with:
    input:
        trigger=if_outdated("choose_atlases"),
        aligned=get_candidate_files,
        maps=lambda w: list_maps(ISML.atlas_candidates),
        measures=lambda w: list_measures(ISML.atlas_candidates),
        template=PATHS.template,
    output:
        table=PATHS.atlas_table,
        quality=WORK / "atlas_candidates.tsv",
        listing=WORK / "atlas_candidates.json",
    log:
        LOGS / "choose_atlases.log",
    params:
        command=call(
            "imaging.select_atlases.select_atlases",
            candidates=list_scan_keys(ISML.atlas_candidates),
            accepted=COHORT.get_accepted_names(ISML.atlas_candidates),
            view_names=ISML.view_names,
            are_pinned=bool(COHORT.pinned_atlases),
        ),


# Snakemake would search this job's inputs for each atlas file of each scan, so they come as a list.
use rule python_job as adopt_atlases with:
    input:
        trigger=if_outdated("adopt_atlases"),
        listing=rules.choose_atlases.output.listing,
        table=PATHS.atlas_table,
        quality=rules.choose_atlases.output.quality,
    output:
        atlases=ATLAS_FILES,
    log:
        LOGS / "adopt_atlases.log",
    params:
        command=call(
            "imaging.select_atlases.write_atlases",
            accepted=COHORT.get_accepted_names(ISML.atlas_candidates),
        ),


use rule python_job as register_to_atlases with:
    input:
        trigger=if_outdated("register_to_atlases"),
        aligned=PATHS.aligned,
        atlases=ATLAS_FILES,
    output:
        maps=expand_paths(PATHS.density, view=ISML.view_names),
    log:
        LOGS / "register_to_atlases/{scan}.log",
    params:
        command=call(
            "imaging.register_to_atlases.register_to_atlases",
            parameters=PREPROCESSING,
            registration=CONFIG.isml.registration,
            smoothing_fwhm_mm=CONFIG.isml.smoothing_fwhm_mm,
        ),


use rule python_job as plot_atlases with:
    input:
        trigger=if_outdated("plot_atlases"),
        aligned=get_candidate_files,
        atlas_table=PATHS.atlas_table,
    output:
        figures=list_figure_files("isml", "atlases"),
    log:
        LOGS / "plot_atlases.log",
    params:
        command=call("reporting.figures.plot_atlases", captions=CAPTIONS),
