"""One package per question: a study and parameters in, a Result out."""

from importlib import import_module
from typing import TYPE_CHECKING

from fcdash.errors import make_choice_error

if TYPE_CHECKING:
    from fcdash.analyses.base import Analysis

# name: (package, the question it answers). Listed here so that help need not import the science.
ANALYSES = {
    "overview": ("overview", "What was read, matched and excluded?"),
    "describe_sample": ("sample", "Who was analysed, and who was excluded?"),
    "quality": ("quality", "Which scans are short, censored, moving or unlike the rest?"),
    "connectivity": ("connectivity", "Each scan's edges, and a group's matrix."),
    "compare_measures": ("connectivity", "Connectivity measures side by side."),
    "contrast": ("contrast", "Which edges differ between groups?"),
    "long_memory": ("long_memory", "How much long memory does each region have?"),
    "find_clusters": ("subtypes", "Are there subtypes, how many, and what distinguishes them?"),
    "describe_subtypes": (
        "subtypes",
        "What distinguishes the subtypes, or the leading dimensions?",
    ),
    "describe_clusters": ("profiles", "What distinguishes clusters, or a selection of scans?"),
    "replicate_clusters": ("replication", "Do the subtypes replicate in other scans?"),
    "run_multiverse": ("multiverse", "Do the subtypes survive other analysis choices?"),
    "estimate_power": ("power", "How far apart would subtypes have to be for this sample?"),
    "density": ("density", "Do the scans fall into dense clusters?"),
    "compare_density": ("density", "DBSCAN and OPTICS, static and dynamic features."),
    "hierarchy": ("hierarchy", "Which labels do the branches of the dendrogram follow?"),
    "reliability": ("reliability", "Do scans group by person or by scanner?"),
    "states": ("states", "Which states of connectivity recur, and in whom?"),
    "classify": ("classify", "Can a classifier tell the groups apart in new people?"),
    "compare_classifiers": ("classify", "Measures and classifiers on the same folds."),
    "predict_outcome": ("predict_outcome", "Can connectivity predict a score in new people?"),
    "compare_regressors": ("predict_outcome", "Measures and regression models on the same folds."),
    "apply_model": ("apply_model", "What does a saved model predict for these scans?"),
    "classify_states": ("classify_states", "Which subset of states classifies best?"),
    "parameter_map": ("parameter_map", "The number of clusters over min_samples and epsilon."),
    "verdict": ("verdict", "Are the clusters real and stable, and what explains them?"),
    "robustness": ("robustness", "How much noise do the clusters withstand (R-CLAN)?"),
    "compare_robustness": ("robustness", "R-CLAN for both methods on several measures."),
    "add_noise": ("robustness", "The clusters at one signal-to-noise ratio."),
    "scan": ("scan", "One scan's connectivity matrix and time series."),
}


def get_analysis(name: str) -> Analysis:
    if name not in ANALYSES:
        raise make_choice_error("The analysis", name, ANALYSES)
    return getattr(import_module(f"{__name__}.{ANALYSES[name][0]}"), name)
