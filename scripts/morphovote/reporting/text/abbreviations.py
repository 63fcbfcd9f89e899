"""Abbreviations, each defined once, below the first section that uses it."""

import re

ABBREVIATIONS = {
    "ACC": "accuracy",
    "AD": "Alzheimer's disease",
    "ADNI": "Alzheimer's Disease Neuroimaging Initiative",
    "ARI": "adjusted Rand index",
    "AUC": "area under the receiver operating characteristic curve",
    "CN": "cognitively normal",
    "COMPARE": "classification of morphological patterns using adaptive regional elements",
    "CorrDim": "correlation dimension",
    "CV": "cross-validation",
    "DANCo": "dimensionality from angle and norm concentration",
    "DICOM": "Digital Imaging and Communications in Medicine",
    "DWT": "discrete wavelet transform",
    "EigValue": "the count of large eigenvalues",
    "EMCI": "early mild cognitive impairment",
    "FN": "false negatives",
    "FP": "false positives",
    "FWHM": "full width at half maximum",
    "GKPCA": "PCA with a Gaussian kernel",
    "GM": "grey matter",
    "ICBM": "International Consortium for Brain Mapping",
    "ISML": "inherent structure-guided multi-view learning",
    "LASSO": "least absolute shrinkage and selection operator",
    "LLE": "locally linear embedding",
    "LMCI": "late mild cognitive impairment",
    "MCI": "mild cognitive impairment",
    "MI": "mutual information",
    "MLE": "maximum likelihood estimate",
    "MNI": "the Montreal Neurological Institute's standard space",
    "PC": "Pearson correlation",
    "PCA": "principal component analysis",
    "PKPCA": "PCA with a polynomial kernel",
    "PLS": "partial least squares",
    "pMCI": "progressive mild cognitive impairment",
    "ROC": "receiver operating characteristic",
    "SEN": "sensitivity",
    "SMC": "subjective memory concern",
    "sMCI": "stable mild cognitive impairment",
    "SPE": "specificity",
    "SVD": "singular value decomposition",
    "SVM": "support vector machine",
    "TN": "true negatives",
    "TP": "true positives",
    "TRIPOD": "transparent reporting of a prediction model for individual prognosis or diagnosis",
    "apoe4": "the number of APOE ε4 alleles",
    "cdr": "Clinical Dementia Rating",
    "mmse": "Mini-Mental State Examination",
}


def pop_abbreviations(terms: dict[str, str], html: str) -> list[tuple[str, str]]:
    """Remove and return the `terms` that occur in the text of `html`, ignoring links."""
    tokens = set(re.findall(r"[A-Za-z0-9]+", re.sub(r"<a .*?</a>|<[^>]*>", " ", html)))
    return [(term, terms.pop(term)) for term in list(terms) if {term, f"{term}s"} & tokens]
