"""The result of `find_clusters`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from fcdash.analyses.clustering import findings
from fcdash.analyses.clustering.evidence import select_confounds
from fcdash.analyses.clustering.report import (
    build_scan_table,
    describe_clustering,
    get_resolved_values,
    get_slider_ranges,
)
from fcdash.analyses.presentation import colour_by_column
from fcdash.analyses.result import Highlight, Result
from fcdash.analyses.subtypes.compute import Subtypes
from fcdash.errors import NotApplicableError
from fcdash.figures import subtypes as plots
from fcdash.figures.colours import Colouring, get_cluster_colour
from fcdash.figures.scans import plot_scan_map
from fcdash.figures.theme import Figure
from fcdash.figures.verdict import plot_associations, plot_null_distribution
from fcdash.formatting import format_count, format_list, format_p_value
from fcdash.methods.clustering.base import PartitionClusterer
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.validation.outliers import MIN_CLUSTER_UNITS
from fcdash.methods.validation.structure import Structure

TABLES = "clusters", "search", "stability", "confounds", "covariates", "agreement"
NULL_BAND_QUANTILES = {"null_low": 0.025, "null_median": 0.5, "null_high": 0.975}


def report_structure_preview(subtypes: Subtypes, question: str) -> Result:
    """Return the test of structure alone, which a page shows ahead of a longer analysis."""
    finding = findings.build_structure_finding(subtypes.structure, subtypes.index, subtypes.sample)
    return Result(question, {}, findings=[replace(finding, question=question)])


def report_subtypes(subtypes: Subtypes, colour: str | None) -> Result:
    embedding, sample, labels = subtypes.embedding, subtypes.sample, subtypes.labels
    clustering = subtypes.clusterings[subtypes.index]
    colouring = colour_by_column(embedding.study, colour, sample.scans) if colour else None
    index = _get_reported_index(subtypes)
    answers = [findings.build_structure_finding(subtypes.structure, index, sample)]
    if subtypes.n_clusters > 1:
        answers.append(findings.build_confound_finding(subtypes.associations, sample))
    small_scans = sample.scans[(labels < 0) & (clustering.labels >= 0)]
    return Result(
        headline=_format_headline(subtypes),
        summary={
            "n_scans": len(sample.scans),
            "n_people": sample.n_people,
            "n_clusters": subtypes.n_clusters,
            "n_outliers": (labels < 0).sum() + len(subtypes.extreme_scans),
            "structure_p": subtypes.structure_p,
            "better_k": _get_better_k(subtypes),
            **findings.summarise_statistic(subtypes.structure, index),
            "strongest_confound": subtypes.strongest_confound,
        },
        highlights=_list_highlights(subtypes),
        findings=answers,
        figure_factories=_list_figures(subtypes, colouring or _colour_clusters(labels)),
        table_factories=_list_tables(subtypes),
        notes=[*findings.describe_small_clusters(small_scans), *embedding.features.notes],
        methods=[*embedding.features.methods, *list_methods(subtypes), *_describe_checks(subtypes)],
        chosen=get_resolved_values(embedding, clustering) | {"k": subtypes.k},
        ranges=get_slider_ranges(embedding, clustering)
        | {"k": (2, max(3, len(subtypes.candidates) + 1))},
        sample=sample,
    )


def _get_reported_index(subtypes: Subtypes) -> int:
    """Return the index of the answer's candidate; without evidence, of any clearest continuum."""
    structure = subtypes.structure
    if structure is None or subtypes.is_k_requested or subtypes.has_evidence:
        return subtypes.index
    continua = filter(structure.is_continuum, range(len(subtypes.candidates)))
    return max(continua, key=structure.z_scores[0].__getitem__, default=subtypes.index)


def _get_better_k(subtypes: Subtypes) -> int | None:
    """Return the k that the search prefers to a significant, requested k; otherwise None."""
    structure = subtypes.structure
    if structure and subtypes.has_evidence and structure.best_index != subtypes.index:
        return structure.best_index + 2
    return None


def _format_headline(subtypes: Subtypes) -> str:
    sample, count = subtypes.sample, subtypes.n_clusters
    scans = format_count(len(sample.scans), "scan")
    if (structure := subtypes.structure) is None:
        text = f"Too few to test for subtypes: {scans} of {findings.format_units(sample)}."
        return f"{text} {findings.suggest_lower_setting(subtypes.candidates[-1], sample)}".strip()
    if not subtypes.has_evidence:
        if count > 1:
            reason = findings.describe_null_reason(structure, subtypes.index)
            return f"No evidence of {count} subtypes: {reason}."
        if structure.is_continuum(_get_reported_index(subtypes)):
            return (
                f"No evidence of subtypes: the {scans} split more clearly than the unimodal null, "
                f"but {findings.NO_GAP_CLAUSE}."
            )
        return f"No evidence of subtypes: the {scans} are consistent with one group."
    if explanation := findings.format_explanation(subtypes.associations):
        text = f"The {scans} form {count} clusters, but they may not be subtypes. {explanation}"
        if name := subtypes.removable_confound:
            text += f" Add {name} to the covariates to search beyond it."
        return text
    text = f"The {scans} form {count} subtypes."
    if k := _get_better_k(subtypes):
        text = f"The split into {count} clusters exceeds chance, but k = {k} fits better."
    if len(confounds := select_confounds(subtypes.associations)):
        text += f" The clusters also vary with {findings.format_columns(confounds.index)}."
    return text


def _list_highlights(subtypes: Subtypes) -> list[Highlight]:
    labels, sample = subtypes.labels, subtypes.sample
    sizes = format_list([f"{size:,}" for size in np.bincount(labels[labels >= 0])], 8)
    highlights = [Highlight("Clusters", str(subtypes.n_clusters), f"of {sizes} scans")]
    if (structure := subtypes.structure) and subtypes.structure_p is not None:
        index = _get_reported_index(subtypes)
        highlights += _list_test_highlights(structure, index, subtypes.structure_p)
    if outlier_count := (labels < 0).sum() + len(subtypes.extreme_scans):
        highlights.append(Highlight("Outliers", f"{outlier_count:,}", "in no cluster"))
    names = sample.covariate_names
    highlights.append(Highlight("Covariates removed", str(len(names)), format_list(names)))
    return highlights


def _list_test_highlights(structure: Structure, index: int, p: float) -> list[Highlight]:
    """List the statistic against its null and, if it sets `p`, the missing density gap."""
    lacks_gap = findings.lacks_density_gap(structure, index)
    null_p = structure.null_p_values[index] if lacks_gap else p
    statistic = Highlight(
        findings.format_statistic_title(structure),
        f"{structure.statistics[index]:.2f}",
        f"null {structure.null_statistics[:, index].mean():.2f}, {format_p_value(null_p)}",
    )
    gap = Highlight("Density gap", "None", "subtypes need one")
    return [statistic, gap] if lacks_gap else [statistic]


def _colour_clusters(labels: np.ndarray) -> Colouring:
    clusters = range(labels.max() + 1)
    colours = [get_cluster_colour(cluster) for cluster in clusters]
    return Colouring("Cluster", list(map(str, clusters)), colours, labels, "Outlier")


def _list_figures(subtypes: Subtypes, colouring: Colouring) -> dict[str, Callable[[], Figure]]:
    embedding, structure = subtypes.embedding, subtypes.structure
    figures = {
        "map": lambda: plot_scan_map(embedding.map_coordinates, embedding.sample.scans, colouring),
        "agreement": lambda: plots.plot_method_agreement(subtypes.method_agreement),
        "covariates": lambda: plots.plot_covariate_effects(_get_covariate_table(subtypes)),
    }
    if structure and isinstance(subtypes.clusterer, PartitionClusterer):
        k = subtypes.k or 1
        labellings = [clustering.labels for clustering in subtypes.clusterings]
        is_continuum = np.array([*map(structure.is_continuum, range(len(labellings)))])
        figures["search"] = lambda: plots.plot_k_search(
            _build_search_table(structure), is_continuum, k
        )
        figures["flow"] = lambda: plots.plot_cluster_flow(labellings, k)
    elif structure:
        figures["structure"] = lambda: plot_null_distribution(
            structure.statistics[0],
            structure.null_statistics[:, 0],
            findings.format_statistic_title(structure),
            "Null data sets",
        )
    if subtypes.n_clusters > 1:
        figures["consensus"] = lambda: plots.plot_consensus(
            subtypes.subsamples, subtypes.labels, subtypes.confidence
        )
    if len(subtypes.associations):
        figures["confounds"] = lambda: plot_associations(subtypes.associations)
    return figures


def _list_tables(subtypes: Subtypes) -> dict[str, Callable[[], pd.DataFrame]]:
    tables = {
        "clusters": lambda: _build_cluster_table(subtypes),
        "covariates": lambda: _get_covariate_table(subtypes),
        "agreement": lambda: subtypes.method_agreement,
    }
    if (structure := subtypes.structure) and isinstance(subtypes.clusterer, PartitionClusterer):
        tables["search"] = lambda: _build_search_table(structure)
    if subtypes.n_clusters > 1:
        tables["stability"] = lambda: findings.build_stability_table(
            subtypes.labels, subtypes.jaccard
        )
    if len(subtypes.associations):
        tables["confounds"] = lambda: subtypes.associations
    return tables


def _build_cluster_table(subtypes: Subtypes) -> pd.DataFrame:
    """Return the clustered scans, and the extreme scans as outliers, in the study's order."""
    study, sample = subtypes.embedding.study, subtypes.sample
    scans = study.scans.index[study.scans.index.isin([*sample.scans, *subtypes.extreme_scans])]
    columns = {
        "cluster": pd.Series(subtypes.labels, sample.scans).reindex(scans, fill_value=-1),
        "confidence": pd.Series(subtypes.confidence, sample.scans).reindex(scans),
    }
    return build_scan_table(study, sample, columns, scans)


def _build_search_table(structure: Structure) -> pd.DataFrame:
    null = structure.null_statistics
    columns = {name: np.quantile(null, q, axis=0) for name, q in NULL_BAND_QUANTILES.items()}
    columns = (
        {"statistic": structure.statistics}
        | columns
        | {"gap_p": structure.gap_p_values, "p": structure.p_values}
    )
    if structure.silhouettes is not None:
        columns["silhouette"] = structure.silhouettes
    return pd.DataFrame(columns, pd.RangeIndex(2, null.shape[1] + 2, name="k"))


def _get_covariate_table(subtypes: Subtypes) -> pd.DataFrame:
    if subtypes.covariate_effects.empty:
        raise NotApplicableError("No site, age, sex or motion varies among these scans.")
    return subtypes.covariate_effects


def list_methods(subtypes: Subtypes) -> list[str]:
    """List the methods sentences from the features to the clusters."""
    structure, sentences = subtypes.structure, []
    if count := len(subtypes.extreme_scans):
        scans = format_count(count, "extreme scan")
        sentences.append(f"These steps were fitted without {scans}, which joined no cluster.")
    sentences.append(describe_clustering(subtypes.clusterer, subtypes.clusterings[subtypes.index]))
    if (count := len(subtypes.candidates)) > 1 and not subtypes.is_k_requested:
        sentences.append(f"This was the best of the partitions for k = 2 to {count + 1}.")
    if structure:
        sentences.append(findings.describe_structure_test(structure, subtypes.sample))
        if len(subtypes.candidates) > 1 and subtypes.has_evidence and not subtypes.is_k_requested:
            sentences.append(
                f"Among the values of k with p ≤ {ALPHA}, the one with the highest silhouette was "
                "chosen."
            )
    if subtypes.n_clusters == 1:
        reason = "With too few participants to test" if structure is None else "Without evidence of"
        return [*sentences, f"{reason} structure, the scans were treated as one cluster."]
    if (subtypes.labels != subtypes.clusterings[subtypes.index].labels).any():
        sentences.append(f"Clusters of under {MIN_CLUSTER_UNITS} people were treated as outliers.")
    return sentences


def _describe_checks(subtypes: Subtypes) -> list[str]:
    if subtypes.n_clusters == 1:
        return []
    subsampling = (
        f"{findings.describe_subsampling()} A scan's confidence was how often it shared a "
        "subsample's cluster with the other members of its own."
    )
    return [subsampling, *findings.describe_associations(subtypes.associations)]
