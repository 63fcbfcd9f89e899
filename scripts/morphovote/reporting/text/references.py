"""The bibliography, keyed by in-text citation."""

REFERENCES = {
    "Aow Yong and Rahim": "Dimensionality reduction methods for Alzheimer's disease "
    "classification. International Journal of Computing and Digital Systems.",
    "Ceruti et al. 2014": "DANCo: an intrinsic dimensionality estimator exploiting angle and norm "
    "concentration. Pattern Recognition 47(8):2569.",
    "Chang and Lin 2011": "LIBSVM: a library for support vector machines. ACM Transactions on "
    "Intelligent Systems and Technology 2(3):27.",
    "Collins et al. 2024": "TRIPOD+AI statement: updated guidance for reporting clinical "
    "prediction models that use regression or machine learning methods. BMJ 385:e078378.",
    "Cuingnet et al. 2011": "As listed in Table 2 of Liu et al. 2015a.",
    "DeLong et al. 1988": "Comparing the areas under two or more correlated receiver operating "
    "characteristic curves: a nonparametric approach. Biometrics 44(3):837.",
    "Desikan et al. 2006": "An automated labeling system for subdividing the human cerebral "
    "cortex on MRI scans into gyral based regions of interest. NeuroImage 31(3):968.",
    "Fan et al. 2007": "COMPARE: classification of morphological patterns using adaptive regional "
    "elements. IEEE Transactions on Medical Imaging 26(1):93.",
    "Fisch et al. 2024": "deepbet: fast brain extraction of T1-weighted MRI using convolutional "
    "neural networks. Computers in Biology and Medicine 179:108845.",
    "Fonov et al. 2011": "Unbiased average age-appropriate atlases for pediatric studies. "
    "NeuroImage 54(1).",
    "Frey and Dueck 2007": "Clustering by passing messages between data points. Science 315:972.",
    "Fukunaga and Olsen 1971": "An algorithm for finding intrinsic dimensionality of data. IEEE "
    "Transactions on Computers C-20(2):176.",
    "Grassberger and Procaccia 1983": "Measuring the strangeness of strange attractors. Physica D "
    "9:189.",
    "Guyon et al. 2002": "Gene selection for cancer classification using support vector machines. "
    "Machine Learning 46:389.",
    "Haufe et al. 2014": "On the interpretation of weight vectors of linear models in "
    "multivariate neuroimaging. NeuroImage 87:96.",
    "Herrera et al. 2013": "Classification of MRI images for Alzheimer's disease detection. "
    "Reference 6 of Aow Yong and Rahim.",
    "Hoerl and Kennard 1970": "Ridge regression: biased estimation for nonorthogonal problems. "
    "Technometrics 12(1):55.",
    "Holm 1979": "A simple sequentially rejective multiple test procedure. Scandinavian Journal "
    "of Statistics 6(2):65.",
    "Khedher et al. 2015": "Early diagnosis of Alzheimer's disease based on partial least squares, "
    "principal component analysis and support vector machine using segmented MRI images. "
    "Neurocomputing 151:139.",
    "Koikkalainen et al. 2011": "Multi-template tensor-based morphometry: application to analysis "
    "of Alzheimer's disease. NeuroImage 56(3):1134.",
    "Kramer 1991": "Nonlinear principal component analysis using autoassociative neural networks. "
    "AIChE Journal 37(2):233.",
    "Levina and Bickel 2004": "Maximum likelihood estimation of intrinsic dimension. Advances in "
    "Neural Information Processing Systems 17:777.",
    "Li et al. 2016": "The first step for neuroimaging data analysis: DICOM to NIfTI conversion. "
    "Journal of Neuroscience Methods 264:47.",
    "Liu et al. 2015a": "Inherent structure-guided multi-view learning for Alzheimer's disease "
    "and mild cognitive impairment classification.",
    "Liu et al. 2015b": "View-centralized multi-atlas classification for Alzheimer's disease "
    "diagnosis. Human Brain Mapping 36(5):1847.",
    "Min et al. 2014": "Multi-atlas based representations for Alzheimer's disease diagnosis. "
    "Human Brain Mapping 35(10):5052.",
    "Mölder et al. 2021": "Sustainable data analysis with Snakemake. F1000Research 10:33.",
    "Nadeau and Bengio 2003": "Inference for the generalization error. Machine Learning 52:239.",
    "Newcombe 1998": "Interval estimation for the difference between independent proportions: "
    "comparison of eleven methods. Statistics in Medicine 17(8):873.",
    "Newcombe 2006": "Confidence intervals for an effect size measure based on the Mann-Whitney "
    "statistic. Part 2: asymptotic methods and evaluation. Statistics in Medicine 25(4):559.",
    "Platt 1999": "Probabilistic outputs for support vector machines and comparisons to "
    "regularized likelihood methods. Advances in Large Margin Classifiers, page 61.",
    "Roweis and Saul 2000": "Nonlinear dimensionality reduction by locally linear embedding. "
    "Science 290:2323.",
    "Schölkopf et al. 1998": "Nonlinear component analysis as a kernel eigenvalue problem. Neural "
    "Computation 10(5):1299.",
    "Tenenbaum et al. 2000": "A global geometric framework for nonlinear dimensionality "
    "reduction. Science 290:2319.",
    "Tibshirani 1996": "Regression shrinkage and selection via the lasso. Journal of the Royal "
    "Statistical Society B 58(1):267.",
    "Tustison et al. 2010": "N4ITK: improved N3 bias correction. IEEE Transactions on Medical "
    "Imaging 29(6):1310.",
    "Wall et al. 2003": "Singular value decomposition and principal component analysis. A "
    "Practical Approach to Microarray Data Analysis, page 91.",
    "Wilson 1927": "Probable inference, the law of succession, and statistical inference. Journal "
    "of the American Statistical Association 22(158):209.",
    "Wolpert 1992": "Stacked generalization. Neural Networks 5(2):241.",
    "Wolz et al. 2011": "Multi-method analysis of MRI images in early diagnostics of Alzheimer's "
    "disease. PLoS One 6(10):e25446.",
    "Yushkevich et al. 2016": "Fast automatic segmentation of hippocampal subfields and medial "
    "temporal lobe subregions in 3 Tesla and 7 Tesla T2-weighted MRI. Alzheimer's & Dementia "
    "12(7):P126.",
    "Zhang et al. 2001": "Segmentation of brain MR images through a hidden Markov random field "
    "model and the expectation-maximization algorithm. IEEE Transactions on Medical Imaging "
    "20(1):45.",
}


def find_references(text: str) -> list[str]:
    return [f"{key}. {entry}" for key, entry in REFERENCES.items() if key in text]
