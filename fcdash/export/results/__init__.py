"""The results paragraph of a paper: past tense, with statistics in the conventional notation.

A writer reads only what a result publishes: its summary, tables, parameters and sample. It yields
no sentences for a case that only the headline explains, such as a circular label.
"""

from pkgutil import resolve_name

from fcdash.analyses.result import Result
from fcdash.export.results.notation import Tables

# As module:function, since each module imports its analyses and a command needs only one.
WRITERS = {
    "apply_model": "prediction:describe_application",
    "classify": "prediction:describe_evaluation",
    "classify_states": "dynamics:describe_state_classification",
    "compare_classifiers": "prediction:describe_comparison",
    "compare_regressors": "prediction:describe_comparison",
    "contrast": "contrast:describe_contrast",
    "density": "clusters:describe_density",
    "describe_clusters": "subtypes:describe_profiles",
    "describe_subtypes": "subtypes:describe_profiles",
    "estimate_power": "subtypes:describe_power",
    "find_clusters": "subtypes:describe_subtypes",
    "hierarchy": "clusters:describe_hierarchy",
    "parameter_map": "clusters:describe_parameter_map",
    "predict_outcome": "prediction:describe_evaluation",
    "reliability": "reliability:describe_reliability",
    "replicate_clusters": "subtypes:describe_replication",
    "robustness": "clusters:describe_robustness",
    "run_multiverse": "subtypes:describe_multiverse",
    "states": "dynamics:describe_states",
    "verdict": "clusters:describe_verdict",
}


def describe_results(result: Result, tables: Tables) -> list[str]:
    """Return the paragraph's sentences, or none if the headline must serve."""
    writer = WRITERS.get(result.analysis)
    sentences = list(resolve_name(f"{__name__}.{writer}")(result, tables)) if writer else []
    if not sentences:
        return []
    caveats = result.sample.caveats if result.sample else []
    return [*sentences, *caveats]


def cite_figure(sentence: str, reference: str) -> str:
    """Add `reference` to the final parentheses of `sentence`, or in new ones."""
    stem = sentence.removesuffix(".")
    if not reference:
        return sentence
    if stem.endswith(")"):
        return f"{stem[:-1]}; {reference})."
    return f"{stem} ({reference})."
