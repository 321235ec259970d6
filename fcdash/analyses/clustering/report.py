"""The text, tables and control ranges that describe one clustering."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fcdash.analyses.clustering.compute import Agreement, ScoredClustering
from fcdash.analyses.clustering.evidence import ASSOCIATION_PERMUTATION_COUNT
from fcdash.analyses.clustering.parameters import DensityOptions
from fcdash.analyses.presentation import colour_by_column, join_participants
from fcdash.analyses.result import Result
from fcdash.errors import NotApplicableError
from fcdash.features.embedding import CACHED_COMPONENT_COUNT, Embedding
from fcdash.features.parameters import Parameters
from fcdash.features.sample import Sample
from fcdash.figures.colours import Colouring, colour_by_cluster
from fcdash.figures.density import select_reachability_limit
from fcdash.formatting import format_percent
from fcdash.methods.clustering.base import Clusterer, Clustering
from fcdash.methods.clustering.density import DensityClustering
from fcdash.methods.clustering.registry import list_keywords
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.study.model import Study

CLUSTERER_KEYWORDS = "method", "k", "linkage", *DensityOptions.model_fields
MAX_UNSTATED_OUTLIER_FRACTION = 0.2
MAX_SLIDER_MIN_SAMPLES = 40
MAX_SLIDER_EDGES = 500
NO_LABEL_MESSAGE = "To score the clusters, choose a label that differs among these scans."


def format_clustering_headline(scored: ScoredClustering) -> str:
    name, clustering, agreement = scored.clusterer.title, scored.clustering, scored.agreement
    if agreement and (label_free := scored.label_free_agreement):
        return (
            f"On label-free features, {name} matches {agreement.label.column} for "
            f"{format_percent(label_free.purity.overall)} of scans. Edges selected by the label "
            f"reach {format_percent(agreement.purity.overall)}, and "
            f"{format_percent(agreement.chance_purity)} with permuted labels."
        )
    if clustering.n_clusters == 0:
        return f"{name} leaves every scan an outlier. Raise epsilon, or lower the minimum samples."
    if clustering.n_clusters == 1:
        return f"{name} finds one group, and no separate clusters."
    text, scan_count = f"{name} proposes {clustering.n_clusters} clusters", len(clustering.labels)
    if clustering.n_outliers > MAX_UNSTATED_OUTLIER_FRACTION * scan_count:
        text += f", but leaves {clustering.n_outliers:,} of {scan_count:,} scans in none"
    if (association := scored.association) and (label := scored.sample.label):
        if association.p > ALPHA:
            return f"{text}. They differ in {label.column} no more than chance."
        return (
            f"{text}. They explain {format_percent(association.effect)} of the variance in the "
            f"ranks of {label.column}, where chance gives {format_percent(association.chance)}."
        )
    if agreement is None:
        return f"{text}."
    if agreement.p > ALPHA:
        return f"{text}. They match {agreement.label.column} no better than chance."
    return (
        f"{text}. They match {agreement.label.column} for "
        f"{format_percent(agreement.purity.overall)} of scans, where chance gives "
        f"{format_percent(agreement.chance_purity)}."
    )


def summarise_scores(scored: ScoredClustering) -> dict[str, Any]:
    clustering, agreement = scored.clustering, scored.agreement
    summary = {
        "n_scans": len(clustering.labels),
        "n_clusters": clustering.n_clusters,
        "n_outliers": clustering.n_outliers,
        "separation_index": clustering.separation_index,
        "purity": agreement and agreement.purity.overall,
        "chance_purity": agreement and agreement.chance_purity,
        "ari": agreement and agreement.ari,
        "label_p": agreement and agreement.p,
    }
    if scored.label_free_agreement:
        summary["label_free_purity"] = scored.label_free_agreement.purity.overall
    if scored.association:
        summary |= {"label_effect": scored.association.effect, "label_p": scored.association.p}
    return summary


def describe_clustering(clusterer: Clusterer, clustering: Clustering) -> str:
    scan_count = len(clustering.labels)
    return f"The {scan_count:,} scans were clustered {clusterer.describe_method(clustering)}"


def describe_agreement(agreement: Agreement) -> str:
    text = (
        f"Purity against {agreement.label.column} matched clusters to groups one to one, outliers "
        f"counting as errors, and was compared with {len(agreement.null_purities)} permutations of "
        "the label"
    )
    if agreement.repeats_selection:
        text += ", each with its own selection of features"
    return f"{text}."


def list_methods(scored: ScoredClustering) -> list[str]:
    """List the methods sentences for the features, the clustering and its scores."""
    sentences = [*scored.embedding.features.methods]
    sentences.append(describe_clustering(scored.clusterer, scored.clustering))
    if scored.agreement:
        sentences.append(describe_agreement(scored.agreement))
    if scored.association and (label := scored.sample.label):
        sentences.append(
            f"The clusters' association with {label.column} was measured by η² of its ranks, and "
            f"tested with {ASSOCIATION_PERMUTATION_COUNT} permutations."
        )
    return sentences


def build_agreement_table(agreement: Agreement | None) -> pd.DataFrame:
    """Return groups x clusters, with each group's purity."""
    if agreement is None:
        raise NotApplicableError(NO_LABEL_MESSAGE)
    counts, label = agreement.purity.table, agreement.label
    columns = [*map(str, range(counts.shape[1] - 1)), "Outliers"]
    index = pd.Index(label.names[: len(counts)], name=label.column)
    table = pd.DataFrame(counts, index, columns).assign(Purity=agreement.purity.per_group)
    table.attrs["headings"] = {"0": "Cluster 0"}  # the bare numbers after it read as clusters
    return table[counts.any(axis=1)]


def build_scan_table(
    study: Study, sample: Sample, columns: Mapping[str, Any], scans: pd.Index | None = None
) -> pd.DataFrame:
    """Return `columns` by scan (by default the sample's), then the label and the role columns."""
    table = pd.DataFrame(columns, sample.scans if scans is None else scans)
    return join_participants(study, table, sample.label.column if sample.label else None)


def note_unused_keywords(
    result: Result, parameters: Parameters, used: Collection[str] | None = None
) -> Result:
    """Prepend a note for each keyword that is set but not `used` (by default, by the method)."""
    values, fields = dict(parameters), type(parameters).model_fields
    context = "in a comparison" if used else f"with method = {values['method']}"
    used = used or ["method", *list_keywords(values["method"])]
    contexts = {name: context for name in CLUSTERER_KEYWORDS if name not in used}
    if "epsilon" in used and values["epsilon"]:
        contexts.setdefault("xi", "when epsilon is set")
    if values["features"] == "all":
        contexts["n_features"] = "with features = all"
    result.notes[:0] = [
        f"{name} = {values[name]} has no effect {context}."
        for name, context in contexts.items()
        if name in fields and values[name] != fields[name].default
    ]
    return result


def colour_scans(
    embedding: Embedding, column: str | None, labels: np.ndarray, reference: np.ndarray
) -> Colouring:
    """Colour by a participants `column`, or else by cluster, matched to `reference`."""
    if column:
        return colour_by_column(embedding.study, column, embedding.sample.scans)
    return colour_by_cluster(labels, reference)


def get_resolved_values(embedding: Embedding, clustering: Clustering) -> dict[str, Any]:
    """Return the values that the automatic parameters took, for `Result.chosen`."""
    values: dict[str, Any] = {
        "features": embedding.parameters.features,
        "n_features": embedding.points.shape[1],
    }
    if isinstance(clustering, DensityClustering):
        return values | {
            "min_samples": clustering.ordering.min_samples,
            "epsilon": clustering.epsilon,
        }
    return values | {"k": clustering.n_clusters}


def get_slider_ranges(
    embedding: Embedding, clustering: Clustering, reference: Clustering | None = None
) -> dict[str, tuple]:
    """Return `Result.ranges`; the epsilon slider reaches the cut of `reference`."""
    scan_count = len(embedding.points)
    is_pca = embedding.parameters.features == "pca"
    max_features = min(CACHED_COMPONENT_COUNT, scan_count) if is_pca else MAX_SLIDER_EDGES
    ranges: dict[str, tuple] = {"n_features": (1, max_features)}
    if isinstance(clustering, DensityClustering):
        limit = select_reachability_limit(clustering.ordering, reference or clustering)
        ranges["epsilon"] = limit / 100, limit
        ranges["min_samples"] = 2, min(scan_count, MAX_SLIDER_MIN_SAMPLES)
    return ranges
