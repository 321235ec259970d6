"""The tests of a clustering as sentences and tables."""

from typing import Any

import numpy as np
import pandas as pd

from fcdash.analyses.clustering.evidence import (
    ASSOCIATION_PERMUTATION_COUNT,
    SUBSAMPLE_COUNT,
    compute_noise_strata,
    find_explaining_confound,
    select_confounds,
)
from fcdash.analyses.result import Finding
from fcdash.features.sample import Sample
from fcdash.formatting import format_count, format_list, format_p_value, format_percent
from fcdash.methods.clustering.base import Clusterer, PartitionClusterer
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.validation.outliers import MIN_CLUSTER_UNITS
from fcdash.methods.validation.stability import STABLE_JACCARD, SUBSAMPLE_FRACTION, UNSTABLE_JACCARD
from fcdash.methods.validation.structure import Structure

MAX_NAMED_COLUMNS = 10
ROLE_PLURALS = {"site": "sites", "person": "people"}
DERIVED_NAMES = {"mean_connectivity": "mean connectivity", "volume_count": "volume count"}
STANDARD_CONFOUNDS = "site", "age", "sex", "motion"
STRUCTURE_QUESTION = "Is there structure?"
NO_GAP_CLAUSE = "the parts have no clear density gap between them, as in a continuum"


def format_units(sample: Sample) -> str:
    if sample.family and sample.n_units < sample.n_people:
        return format_count(sample.n_units, "family", "families")
    return format_count(sample.n_units, "person", "people")


def suggest_lower_setting(clusterer: Clusterer, sample: Sample) -> str:
    """Return a sentence if only the settings of `clusterer` prevent the test of structure."""
    scaled = clusterer.scale_min_samples(sample.n_units / len(sample.scans))
    if sample.n_units < 2 * MIN_CLUSTER_UNITS or scaled.can_split(sample.n_units):
        return ""
    return "Lower k." if isinstance(clusterer, PartitionClusterer) else "Lower the minimum samples."


def format_columns(columns: pd.Index) -> str:
    return format_list([DERIVED_NAMES.get(name, name) for name in columns], MAX_NAMED_COLUMNS)


def format_explanation(associations: pd.DataFrame) -> str:
    """Return a sentence on the result of `find_explaining_confound`; "" if there is none."""
    if (confound := find_explaining_confound(associations)) is None:
        return ""
    name, role = DERIVED_NAMES.get(confound.column, confound.column), confound.role
    label, text = associations[associations["role"] == "label"], f"These clusters follow {name}"
    if role in ROLE_PLURALS:
        text = f"These clusters are your {ROLE_PLURALS[role]} ({name})"
    if label.empty:
        return f"{text}."
    if role == "site" and label["set_by_site"].item():
        return f"{text}, and {label.index[0]} cannot be separated from site."
    if confound.is_tied:
        return f"{text}, as much as {label.index[0]}: the two cannot be separated."
    return f"{text}, {'more than' if confound.follows_label else 'not'} {label.index[0]}."


def summarise_statistic(structure: Structure | None, index: int) -> dict[str, Any]:
    """Return the test statistic of the candidate `index`, its null mean, and any lack of a gap."""
    return {
        "statistic_name": structure and structure.statistic_name,
        "statistic": structure and structure.statistics[index],
        "null_statistic": structure and structure.null_statistics[:, index].mean(),
        "is_continuum": structure and structure.is_continuum(index),
    }


def format_statistic_title(structure: Structure) -> str:
    return structure.statistic_name[0].upper() + structure.statistic_name[1:]


def lacks_density_gap(structure: Structure, index: int) -> bool:
    """Return whether the p of the candidate `index` is that of a failed test of a density gap."""
    return bool(structure.gap_p_values[index] > max(ALPHA, structure.null_p_values[index]))


def describe_null_reason(structure: Structure, index: int) -> str:
    """Return a clause on why the split of the candidate `index` is no evidence of clusters."""
    if structure.is_continuum(index):
        return f"the split is clearer than in the unimodal null, but {NO_GAP_CLAUSE}"
    return "one group can be split as well as this"


def build_structure_finding(structure: Structure | None, index: int, sample: Sample) -> Finding:
    """Answer for the candidate `index`."""
    if structure is None:
        answer = f"Cannot tell: {format_units(sample)} are too few for this test."
        return Finding(STRUCTURE_QUESTION, answer)
    p, score = structure.p_values[index], f"the {structure.statistic_name}"
    if sample.n_units < len(sample.scans):
        score += f" of the means of {format_units(sample)}"
    if len(structure.statistics) > 1:
        score += f" at k = {index + 2}"
    answer = (
        f"{'Yes' if p <= ALPHA else 'No evidence'}: {score} is {structure.statistics[index]:.2f}, "
        f"and the unimodal null gives {structure.null_statistics[:, index].mean():.2f}"
    )
    if lacks_density_gap(structure, index):
        answer += (
            f" ({format_p_value(structure.null_p_values[index])})"
            f"{', but' if structure.is_continuum(index) else ';'} the scans are not clearly "
            "sparser between the parts than within them"
        )
    answer += f" ({format_p_value(p)})."
    separation = structure.separations[index]
    null_separations = structure.null_separations[:, index]
    if np.isfinite(separation) and np.isfinite(null_separations).any():
        null_median = np.nanmedian(null_separations)
        answer += f" Separation index {separation:.2f}, against {null_median:.2f}."
    return Finding(STRUCTURE_QUESTION, answer, "good" if p <= ALPHA else "warning")


def build_confound_finding(associations: pd.DataFrame, sample: Sample) -> Finding:
    tested = associations.index[associations["role"] != "label"]
    confounds = select_confounds(associations)
    clauses = [
        f"{DERIVED_NAMES.get(str(name), name)} ({row['effect_size']} {row['effect']:.2f}, chance "
        f"{row['chance']:z.2f}, {format_p_value(row['p'])})"
        for name, row in confounds.iterrows()
    ]
    answer = "Unknown: no confound varies among these scans."
    if clauses:
        answer = f"The clusters follow {format_list(clauses)}."
    elif len(tested):
        answer = f"Tested, and none accounts for the clusters: {format_columns(tested)}."
    known = {"site": sample.site} | sample.confounds
    missing = [r for r in STANDARD_CONFOUNDS if not (v := known.get(r)) or not v.n_levels]
    if missing:
        answer += f" Not tested, for lack of data: {format_list(missing)}."
    question = "What else explains it?"
    if clauses:
        return Finding(question, answer, "warning")
    return Finding(question, answer, "good" if len(tested) and not missing else "neutral")


def build_stability_table(labels: np.ndarray, jaccard: np.ndarray) -> pd.DataFrame:
    """Return a row for each cluster that has a `jaccard` index."""
    clusters = np.flatnonzero(np.isfinite(jaccard))
    conditions = [jaccard >= STABLE_JACCARD, jaccard < UNSTABLE_JACCARD]
    columns = {
        "n_scans": np.bincount(labels + 1)[clusters + 1],
        "jaccard": jaccard[clusters],
        "verdict": np.select(conditions, ["stable", "not stable"], "doubtful")[clusters],
    }
    return pd.DataFrame(columns, pd.Index(clusters, name="cluster"))


def describe_small_clusters(scans: pd.Index) -> list[str]:
    if scans.empty:
        return []
    return [
        f"Clusters of under {MIN_CLUSTER_UNITS} people count as outliers "
        f"({format_count(len(scans), 'scan')}): {format_list(scans)}."
    ]


def describe_structure_test(structure: Structure, sample: Sample) -> str:
    rows = f" on the means of {format_units(sample)}" if sample.n_units < len(sample.scans) else ""
    text = (
        f"Structure was tested{rows} by repeating the clustering on "
        f"{len(structure.null_statistics)} unimodal data sets with the observed covariance and "
        "skewness (independent Pearson III sources); the statistic was the "
        f"{structure.statistic_name}, to which outliers and observed clusters of under "
        f"{MIN_CLUSTER_UNITS} contributed nothing."
    )
    if compute_noise_strata(sample) is not None:
        text += " The null kept differences in spread between sites and amounts of data."
    if (count := len(structure.statistics)) > 1:
        text += (
            f" The statistic was standardised for each k from 2 to {count + 1}, and compared "
            "with each null data set's maximum over k."
        )
    return (
        f"{text} A z test also compared the kernel density midway between neighbouring centroids "
        "with that at the sparser centroid, and the larger of the two p values is reported."
    )


def describe_subsampling() -> str:
    return (
        f"A cluster's stability was its mean Jaccard index over {SUBSAMPLE_COUNT} subsamples of "
        f"{format_percent(SUBSAMPLE_FRACTION)} of the independent units."
    )


def describe_associations(associations: pd.DataFrame) -> list[str]:
    if associations.empty:
        return []
    return [
        f"The clusters' association with {format_columns(associations.index)} was tested with "
        f"{ASSOCIATION_PERMUTATION_COUNT} permutations that respected the study design, with "
        "Holm's correction."
    ]
