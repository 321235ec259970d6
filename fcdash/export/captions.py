"""Titles of a report's sections, and captions of its figures."""

import tomllib
from importlib.resources import files

from fcdash.analyses.result import Result
from fcdash.export.headings import format_title
from fcdash.export.recipe import Step
from fcdash.features.measures import MEASURES, get_measure_titles, resolve_measure_name

SECTION_TITLES = {
    "add_noise": "Clustering with added noise",
    "apply_model": "External validation",
    "classify": "Classification",
    "classify_states": "Classification from connectivity states",
    "compare_classifiers": "Comparison of classifiers",
    "compare_density": "Comparison of density-based methods",
    "compare_measures": "Comparison of connectivity measures",
    "compare_regressors": "Comparison of regression models",
    "compare_robustness": "Comparison of noise robustness",
    "contrast": "Linear model",
    "density": "Density-based clustering",
    "describe_clusters": "Cluster profiles",
    "describe_sample": "Sample characteristics",
    "describe_subtypes": "Subtype profiles",
    "estimate_power": "Statistical power",
    "find_clusters": "Subtypes",
    "hierarchy": "Hierarchical clustering",
    "parameter_map": "Sensitivity to clustering parameters",
    "predict_outcome": "Outcome prediction",
    "quality": "Data quality",
    "replicate_clusters": "Replication",
    "robustness": "Noise robustness",
    "run_multiverse": "Multiverse analysis",
    "states": "Connectivity states",
    "verdict": "Cluster validation",
}
LEVEL_PHRASES = {"edge": "{}", "network": "network means of {}", "graph": "graph measures of {}"}
CAPTIONS = tomllib.loads(files("fcdash.export").joinpath("captions.toml").read_text("utf-8"))


def get_section_title(analysis: str) -> str:
    return SECTION_TITLES.get(analysis) or format_title(analysis)


def get_caption(step: Step, figure: str) -> str:
    captions = CAPTIONS["default"] | CAPTIONS.get(step.analysis, {})
    captions |= CAPTIONS.get(f"{step.analysis}_{step.parameters.get('level')}", {})
    return captions.get(figure, f"{format_title(figure)}.")


def describe_features(result: Result) -> str:
    """Name the measure that `result` analysed; "" if it has none, or its figures name several."""
    parameters = result.parameters.model_dump()
    if "measure" not in parameters or result.analysis.startswith("compare_"):
        return ""
    name = resolve_measure_name(result.study, parameters["measure"])
    title = get_measure_titles(result.study)[name]
    if name in result.study.tables:
        return title
    if name != "pearson":
        title = title[0].lower() + title[1:]
    if name not in MEASURES:
        return title
    return LEVEL_PHRASES[parameters.get("level", "edge")].format(f"{title} connectivity")
