"""The methods of the studies. Classes are given by name, so that the Snakefile can read this."""

# Classes of morphovote.estimators.feature_selection.
SELECTORS = {
    "PC": "PearsonSelector",
    "COMPARE": "CompareSelector",
    "LASSO": "LassoSelector",
    "ISML": "SubclassSelector",
}
CONCATENATED_SUFFIX = "_con"
ISML_METHODS = [name + variant for name in SELECTORS for variant in (CONCATENATED_SUFFIX, "")]

# Classes of morphovote.estimators.decomposition, and their input: the span coordinates of the maps
# or of their wavelet features, or the wavelet features themselves.
REDUCERS = {
    "PCA": ("EigenPCA", "map_coordinates"),
    "SVD-PCA": ("SvdPCA", "map_coordinates"),
    "PKPCA": ("PolynomialKernelPCA", "map_coordinates"),
    "GKPCA": ("GaussianKernelPCA", "map_coordinates"),
    "PLS": ("PLS", "map_coordinates"),
    "Isomap": ("Isomap", "map_coordinates"),
    "LLE": ("LLE", "map_coordinates"),
    "DWT+PCA": ("EigenPCA", "wavelet_coordinates"),
    "DWT+MI": ("MutualInformationRanking", "wavelets"),
}
AUTOENCODER = "Autoencoder"
REDUCTION_METHODS = [*REDUCERS, AUTOENCODER]
IMAGE_ONLY_METHODS = [*(m for m in REDUCERS if REDUCERS[m][1] != "map_coordinates"), AUTOENCODER]
# Their scores are weighted sums of voxels, so each has an activation pattern.
LINEAR_REDUCERS = ["PCA", "SVD-PCA", "PLS", "DWT+PCA", "DWT+MI"]

STACK, TABLES_ALONE = "Stack", "Tables alone"
IMAGE_VIEWS = ["maps", "regions"]


def make_view_names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:02d}" for number in range(1, count + 1)]
