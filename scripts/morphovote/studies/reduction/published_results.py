"""Results published by Aow Yong and Rahim, on ADNI. Reports always label them as published."""

NOTE = "Published values are Aow Yong and Rahim's, from 200 ADNI subjects"
# As `morphovote import adni --lists` names them.
TIMEPOINTS = ["t1-24m-before", "t2-18m-before", "t3-12m-before", "t4-stable"]
SCHEDULE = "24, 18, 12 and 0 months before the stable diagnosis"
ESTIMATORS = ["MLE", "EigValue", "CorrDim", "DANCo"]

# A row for each of ESTIMATORS, a column for each of TIMEPOINTS.
DIMENSIONS = [(31, 38, 33, 30), (8, 5, 6, 7), (2, 2, 2, 2), (10, 10, 10, 10)]

# Accuracy in percent. The paper gives one table for three methods, and none for GKPCA.
_PCA = [(79, 81, 83, 87), (79, 81, 84, 84), (78, 83, 84, 82), (80, 82, 83, 82)]
ACCURACY = {
    "PCA": _PCA,
    "SVD-PCA": _PCA,
    "PKPCA": _PCA,
    "PLS": [(79, 84, 83, 85), (79, 84, 83, 85), (81, 84, 86, 85), (79, 84, 83, 85)],
    "Isomap": [(69, 64, 70, 68), (59, 80, 77, 79), (72, 68, 70, 75), (77, 73, 81, 77)],
    "LLE": [(76, 71, 76, 80), (73, 69, 78, 85), (70, 79, 74, 81), (76, 81, 79, 82)],
    "DWT+PCA": [(78, 81, 83, 87), (79, 80, 86, 84), (75, 77, 83, 80), (77, 81, 83, 82)],
    "DWT+MI": [(63, 79, 78, 74), (66, 74, 72, 77), (66, 76, 78, 72), (65, 80, 74, 76)],
    "Autoencoder": [(64, 77, 78, 83), (70, 70, 68, 75), (71, 73, 67, 84), (69, 72, 74, 79)],
}

# The highest accuracy over all dimensions, as far as the paper's text states it.
MAXIMA = {
    "PCA": (84, None, 87, 88),
    "SVD-PCA": (84, None, 87, 88),
    "PKPCA": (None, None, 87, 88),
    "LLE": (84, None, None, 88),
    "DWT+PCA": (85, None, 88, 89),
    "DWT+MI": (None, None, 87, 88),
    "Autoencoder": (None, None, None, 88),
}
# The paper's number for each method's table of accuracy.
TABLES = dict.fromkeys(["PCA", "SVD-PCA", "PKPCA"], "II") | {
    "PLS": "III", "Isomap": "IV", "LLE": "VI", "DWT+PCA": "VII", "DWT+MI": "VIII",
    "Autoencoder": "IX",
}  # fmt: skip
