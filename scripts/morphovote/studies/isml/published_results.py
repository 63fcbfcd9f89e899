"""Results of Liu, Zhang and Shen (2015), on ADNI. Reports always label them as published."""

CITATION = "Liu et al. 2015a"
COMPARED_TASKS = ["AD_vs_CN", "pMCI_vs_sMCI", "pMCI_vs_CN"]
TASKS = [*COMPARED_TASKS, "sMCI_vs_CN"]

# Their Table 1: accuracy, sensitivity and specificity in percent, for each of TASKS.
METHODS = {
    "PC_con": [84.01, 81.56, 89.23, 72.78, 74.62, 70.91, 75.42, 65.17, 88.41, 61.53, 62.35, 66.32],
    "PC": [85.59, 82.44, 89.93, 73.92, 73.38, 72.32, 78.09, 70.15, 89.17, 65.93, 64.92, 72.63],
    "COMPARE_con": [
        84.93, 80.11, 87.03, 73.35, 75.76, 70.83, 76.71, 68.22, 85.26, 62.75, 55.68, 69.68,
    ],
    "COMPARE": [86.61, 85.44, 89.23, 75.56, 75.75, 73.48, 80.63, 73.18, 89.55, 67.81, 65.90, 76.97],
    "LASSO_con": [
        86.62, 84.78, 89.80, 71.49, 76.06, 66.67, 84.96, 79.54, 89.74, 62.02, 68.86, 56.54,
    ],
    "LASSO": [87.27, 84.78, 89.23, 75.32, 81.36, 69.17, 85.35, 82.48, 87.15, 68.38, 70.69, 54.80],
    "ISML_con": [
        88.06, 88.78, 87.50, 76.13, 78.63, 73.33, 86.99, 85.38, 88.02, 69.29, 71.17, 71.03,
    ],
    "ISML": [93.83, 92.78, 95.69, 80.90, 85.95, 78.41, 89.09, 87.66, 90.25, 71.20, 72.42, 70.91],
}  # fmt: skip

# Their Table 2: accuracy, sensitivity and specificity in percent, for each of COMPARED_TASKS.
COMPARISON: dict[str, list[float | None]] = {
    "Cuingnet et al. 2011": [88.58, 81.00, 95.00, 70.40, 57.00, 78.00, 81.17, 73.00, 85.00],
    "Wolz et al. 2011": [89.00, 85.00, 93.00, 68.00, 67.00, 69.00, 84.00, 82.00, 86.00],
    "Koikkalainen et al. 2011": [86.00, 81.00, 91.00, 72.10, 77.00, 71.00, None, None, None],
    "Min et al. 2014": [91.64, 88.56, 93.85, 72.41, 72.12, 72.58, None, None, None],
    "Liu et al. 2015b": [92.51, 92.89, 88.33, 78.88, 85.45, 76.06, 88.26, 86.43, 89.94],
    "ISML": [*METHODS["ISML"][:9]],
}

# The mean number of sub-classes in the positive and the negative class.
SUBCLASSES = {
    "AD_vs_CN": (2.1, 2.9),
    "pMCI_vs_sMCI": (3.2, 3.8),
    "pMCI_vs_CN": (3.1, 2.5),
    "sMCI_vs_CN": (3.2, 2.3),
}
