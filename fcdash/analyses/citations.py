"""The references that methods sentences cite as [key]. Each starts "Authors (year)"."""

import re

CITATIONS = {
    "ari": "Hubert L, Arabie P (1985). Comparing partitions. Journal of Classification "
    "2(1), 193-218. "
    "doi:10.1007/BF01908075",
    "combat": "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in microarray "
    "expression data using empirical Bayes methods. Biostatistics 8(1), 118-127.",
    "sequential": "Besag J, Clifford P (1991). Sequential Monte Carlo p-values. Biometrika "
    "78(2), 301-304.",
    "cr2": "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression "
    "with multi-stage samples. Survey Methodology 28(2), 169-181.",
    "dbscan": "Ester M, Kriegel H-P, Sander J, Xu X (1996). A density-based algorithm for "
    "discovering clusters in large spatial databases with noise. Proc KDD-96, 226-231.",
    "cpm": "Shen X, Finn ES, Scheinost D, et al. (2017). Using connectome-based predictive "
    "modeling to predict individual behavior from brain connectivity. Nature Protocols 12(3), "
    "506-518. doi:10.1038/nprot.2016.178",
    "density": "Rangaprakash D, Odemuyiwa T, Narayana Dutt D, Deshpande G (2020). Density-based "
    "clustering of static and dynamic functional MRI connectivity features obtained from subjects "
    "with cognitive impairment. Brain Informatics 7, 19. doi:10.1186/s40708-020-00120-2",
    "discriminability": "Bridgeford EW, Wang S, Wang Z, et al. (2021). Eliminating accidental "
    "deviations to minimize generalization error and maximize replicability: applications in "
    "connectomics and genomics. PLoS Computational Biology 17(9), e1009279.",
    "fdr": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57(1), "
    "289-300.",
    "graph": "Rubinov M, Sporns O (2010). Complex network measures of brain connectivity: uses and "
    "interpretations. NeuroImage 52(3), 1059-1069.",
    "haufe": "Haufe S, Meinecke F, Görgen K, et al. (2014). On the interpretation of weight "
    "vectors of linear models in multivariate neuroimaging. NeuroImage 87, 96-110. "
    "doi:10.1016/j.neuroimage.2013.10.067",
    "hdbscan": "Campello RJGB, Moulavi D, Sander J (2013). Density-based clustering based on "
    "hierarchical density estimates. Proc PAKDD 2013, 160-172. doi:10.1007/978-3-642-37456-2_14",
    "identification": "Finn ES, Shen X, Scheinost D, et al. (2015). Functional connectome "
    "fingerprinting: identifying individuals using patterns of brain connectivity. Nature "
    "Neuroscience 18(11), 1664-1671.",
    "log_euclidean": "Arsigny V, Fillard P, Pennec X, Ayache N (2006). Log-Euclidean metrics for "
    "fast and simple calculus on diffusion tensors. Magnetic Resonance in Medicine 56(2), 411-421. "
    "doi:10.1002/mrm.20965",
    "nbs": "Zalesky A, Fornito A, Bullmore ET (2010). Network-based statistic: identifying "
    "differences in brain networks. NeuroImage 53(4), 1197-1207. "
    "doi:10.1016/j.neuroimage.2010.06.041",
    "nonfractal": "Sadiq A, Yahya N, Tang TB, Hashim H, Naseem I (2022). Wavelet-based fractal "
    "analysis of rs-fMRI for classification of Alzheimer's disease. Sensors "
    "22(9), 3102. doi:10.3390/s22093102",
    "optics": "Ankerst M, Breunig MM, Kriegel H-P, Sander J (1999). OPTICS: ordering points to "
    "identify the clustering structure. ACM SIGMOD Record 28(2), 49-60.",
    "permutation_glm": "Winkler AM, Ridgway GR, Webster MA, Smith SM, Nichols TE (2014). "
    "Permutation inference for the general linear model. NeuroImage 92, 381-397.",
    "phantoms": "Hawco C, et al. (2018). A longitudinal human phantom reliability study of "
    "multi-center T1-weighted, DTI, and resting state fMRI data. Psychiatry Research: "
    "Neuroimaging 282, 134-142.",
    "sandwich": "Guillaume B, Hua X, Thompson PM, Waldorp L, Nichols TE (2014). Fast and accurate "
    "modelling of longitudinal and repeated measures neuroimaging data. NeuroImage 94, 287-302. "
    "doi:10.1016/j.neuroimage.2014.03.029",
    "shrinkage": "Ledoit O, Wolf M (2004). A well-conditioned estimator for large-dimensional "
    "covariance matrices. Journal of Multivariate Analysis 88(2), 365-411.",
    "states": "Allen EA, Damaraju E, Plis SM, et al. (2014). Tracking whole-brain connectivity "
    "dynamics in the resting state. Cerebral Cortex 24(3), 663-676.",
    "subsets": "Saha DK, Damaraju E, Rashid B, et al. (2021). A classification-based approach to "
    "estimate the number of resting functional magnetic resonance imaging dynamic functional "
    "connectivity states. Brain Connectivity 11(2), 132-145. The search over subsets follows the "
    'conference abstract "A brute force approach to improve the classification accuracy in '
    'resting state fMRI data" (no. 3867).',
    "tangent": "Varoquaux G, Baronnet F, Kleinschmidt A, Fillard P, Thirion B (2010). Detection of "
    "brain functional-connectivity difference in post-stroke patients using group-level covariance "
    "modeling. MICCAI 2010, 200-208.",
    "tfnbs": "Baggio HC, Abos A, Segura B, et al. (2018). Statistical inference in brain graphs "
    "using threshold-free network-based statistics. Human Brain Mapping 39(6), 2289-2302. "
    "doi:10.1002/hbm.24007",
    "nilearn": "Abraham A, Pedregosa F, Eickenberg M, et al. (2014). Machine learning for "
    "neuroimaging with scikit-learn. Frontiers in Neuroinformatics 8, 14.",
    "numpy": "Harris CR, Millman KJ, van der Walt SJ, et al. (2020). Array programming with NumPy. "
    "Nature 585(7825), 357-362.",
    "scipy": "Virtanen P, Gommers R, Oliphant TE, et al. (2020). SciPy 1.0: fundamental algorithms "
    "for scientific computing in Python. Nature Methods 17(3), 261-272.",
    "sklearn": "Pedregosa F, Varoquaux G, Gramfort A, et al. (2011). Scikit-learn: machine "
    "learning in Python. Journal of Machine Learning Research 12, 2825-2830.",
    "smd": "Yang D, Dalton JE (2012). A unified approach to measuring the effect size between two "
    "groups using SAS. SAS Global Forum 2012, 335.",
}
KEY = re.compile(r"(?<= )\[([a-z]\w*)\]")


def resolve_citations(text: str) -> tuple[str, set[str]]:
    """Return `text` with each [key] as (Author, year), and the references that it cites."""
    references = set()

    def format_citation(match: re.Match) -> str:
        if match[1] not in CITATIONS:  # a user's own brackets, in a column's name
            return match[0]
        references.add(reference := CITATIONS[match[1]])
        authors, _, rest = reference.partition(" (")
        names = [author.rpartition(" ")[0] for author in authors.split(", ")]
        is_short = len(names) <= 2 and not authors.endswith("et al.")
        return f"({' and '.join(names) if is_short else f'{names[0]} et al.'}, {rest[:4]})"

    return KEY.sub(format_citation, text), references
