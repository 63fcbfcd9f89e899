"""The methods text, generated from the configuration. Each study supplies its own paragraph."""

from collections.abc import Mapping

from morphovote.config import Config
from morphovote.studies.summary import StudySummary
from morphovote.utils.text import join_names

STRIPPING_CAVEAT = (
    " Its authors' claims cover healthy adults. In morphovote's benchmarks, none of 30 healthy "
    "heads aged 60 to 79 failed the check of the mask; no head with dementia was measured."
)


def describe_methods(
    config: Config,
    studies: Mapping[str, StudySummary],
    baselines: str,
    has_dicom: bool,
    has_sites: bool,
) -> dict[str, str]:
    """Return the paragraphs by heading. `baselines` is the output of `describe_baselines`."""
    return {
        "Input": _describe_input(config, has_dicom),
        **{f"{study.label} study": study.methods_text for study in studies.values()},
        "Statistics": _describe_statistics(config, list(studies.values()), baselines, has_sites),
    }


def _describe_input(config: Config, has_dicom: bool) -> str:
    text = "Analyses used morphovote, a Snakemake workflow (Mölder et al. 2021). "
    if config.samples is None:
        text += "All scans were simulated. "
    if config.input == "table":
        return f"{text}Measures came from feature tables, and no image was processed."
    regions = (
        "Regional volumes were the maps' sums in the authors' own parcellation, and hippocampal "
        "volumes those in FreeSurfer's labels."
        if config.parcellation
        else "Regional volumes were the maps' sums in FreeSurfer's labels (Desikan et al. 2006)."
    )
    if config.input == "gm":
        return (
            f"{text}Normalised grey-matter maps were resampled to {config.voxel_mm:g} mm. {regions}"
        )
    if has_dicom:
        text += "DICOM series were converted by dcm2niix (Li et al. 2016). "
    if config.input == "head":
        text += f"Skulls were stripped by deepbet (Fisch et al. 2024).{STRIPPING_CAVEAT} "
    return (
        f"{text}T1 scans underwent N4 bias-field correction (Tustison et al. 2010), and were "
        "registered to the ICBM 2009 template (Fonov et al. 2011) by greedy local "
        "cross-correlation (after Yushkevich et al. 2016), more flexibly around the hippocampi. A "
        "hidden Markov random field (Zhang et al. 2001) with the template's priors segmented them, "
        "with no grey matter in the periventricular white matter. Grey matter was warped to "
        f"{config.voxel_mm:g} mm voxels and modulated by the Jacobian determinant. {regions} Each "
        "scan's mask and registration were checked automatically."
    )


def _describe_statistics(
    config: Config, studies: list[StudySummary], baselines: str, has_sites: bool
) -> str:
    class_names = [names for study in studies for names in study.class_names.values()]
    weighting = "weighted by their inverse size" if config.class_weights else "not weighted"
    confounds = [name.replace("_", " ") for name in config.confounds]
    is_grouped = config.splits and (config.splits.group or config.splits.leave_out)
    sentences = [
        any(study.is_replication for study in studies)
        and "The papers' SVMs (Chang and Lin 2011) were linear, with C = 1, and classes were "
        f"{weighting}.",
        baselines,
        f"The linear effects of {join_names(confounds)} were fitted on the training subjects and "
        "regressed out."
        if confounds
        else "No confound was removed.",
        (confounds or config.features)
        and "Missing values were imputed from the training subjects.",
        any(class_names)
        and "Classification metrics had 95% score intervals (Wilson 1927; Newcombe 1998; Newcombe "
        "2006), and AUCs were compared after DeLong et al. 1988.",
        not all(class_names) and "Regression errors had 95% normal intervals on a log scale.",
        "Variances used the correction of Nadeau and Bengio 2003"
        + (" and were cluster-robust" if is_grouped else "")
        + ", and the paired tests' p-values were adjusted (Holm 1979).",
        has_sites and "Performance was also computed within sites.",
        config.permutations
        and f"The whole pipeline was refitted on {config.permutations} label permutations.",
        f"The seed was {config.seed}.",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))
