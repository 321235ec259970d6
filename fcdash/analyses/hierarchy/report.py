"""The headline, tables, figures and methods text of hierarchical clustering."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fcdash.analyses.hierarchy.compute import HierarchyResult
from fcdash.analyses.hierarchy.labels import CROSS
from fcdash.analyses.hierarchy.linkage import ALPHA
from fcdash.analyses.presentation import colour_by_column, join_participants
from fcdash.analyses.result import Highlight, Result
from fcdash.errors import NotApplicableError
from fcdash.features.description import describe_site_confounding
from fcdash.figures.agreement import plot_agreement_curves
from fcdash.figures.colours import Colouring, get_cluster_colour
from fcdash.figures.scans import plot_scan_map
from fcdash.figures.theme import Figure
from fcdash.figures.tree import plot_dendrogram
from fcdash.formatting import format_count, format_list, format_p_value
from fcdash.study.model import Study

MAX_HIGHLIGHTED_LABELS = 4


def report_hierarchy(study: Study, computed: HierarchyResult) -> Result:
    linkage, k, label = computed.linkage, computed.k, computed.label
    scans, colour = linkage.sample.scans, computed.parameters.colour
    palette = [get_cluster_colour(cluster) for cluster in range(k)]
    clusters = Colouring("Cluster", list(map(str, range(k))), palette, computed.clusters)
    colouring = colour_by_column(study, colour, scans) if colour else clusters
    scored = [*computed.curves, *computed.associations]
    columns = [column for column in scored if column in study.scans.columns]

    def plot_tree() -> Figure:
        strip_columns = dict.fromkeys([*columns, colouring.title] if colour else columns)
        strips = [colour_by_column(study, column, scans) for column in strip_columns]
        leaves = colouring if colour else None
        return plot_dendrogram(
            linkage.tree, linkage.distances, scans, clusters, leaves, strips, computed.max_k
        )

    def build_cluster_table() -> pd.DataFrame:
        positions = linkage.tree.starts[: len(scans)]
        table = pd.DataFrame({"cluster": computed.clusters, "order": positions}, scans)
        return join_participants(study, table, *columns)

    return Result(
        headline=_write_headline(study, computed),
        summary=_build_summary(computed),
        highlights=_build_highlights(computed),
        figure_factories={
            "dendrogram": plot_tree,
            "ari": lambda: plot_agreement_curves(_build_ari_table(computed), k),
            "map": lambda: plot_scan_map(computed.compute_map(), scans, colouring),
        },
        table_factories={
            "clusters": build_cluster_table,
            "ari": lambda: _build_ari_table(computed),
        },
        notes=[*linkage.notes, *_write_notes(study, computed)],
        methods=[*linkage.methods, *_write_methods(computed)],
        chosen={"k": k},
        ranges={"k": (2, max(len(scans) - 1, k))},
        sample=replace(linkage.sample, label=label),
    )


def can_reach_alpha(permutation_count: int) -> bool:
    """Return whether the smallest permutation p value is at most ALPHA."""
    return 1 / (1 + permutation_count) <= ALPHA


def _build_summary(computed: HierarchyResult) -> dict[str, Any]:
    column, index = computed.label.column if computed.label else None, computed.k - 2
    summary: dict[str, Any] = {"n_scans": len(computed.clusters), "k": computed.k, "label": column}
    summary |= dict.fromkeys(["ari", "null_99", "p"])
    if curve := computed.curves.get(column or ""):
        summary |= {"ari": curve.ari[index], "null_99": curve.null_99[index], "p": curve.p[index]}
    if association := computed.associations.get(column or ""):
        summary |= {"eta_squared": association.effect, "p": association.p}
    if adjusted := computed.adjusted:
        summary |= {"adjusted_ari": adjusted.ari, "adjusted_p": adjusted.p}
    if computed.follows_length:
        summary["follows_length"] = True
    if computed.follows_site:
        summary["follows_site"] = True
    return summary


def _write_headline(study: Study, computed: HierarchyResult) -> str:
    k, label, scans = computed.k, computed.label, computed.linkage.sample.scans
    singletons = scans[np.bincount(computed.clusters)[computed.clusters] == 1]
    suffix = f" Alone in a cluster: {format_list(singletons)}." if 0 < len(singletons) <= 3 else ""
    if label is None:
        return f"The tree of {len(scans):,} scans is cut into {k} clusters.{suffix}"
    if not can_reach_alpha(count := computed.parameters.permutations):
        return (
            f"The {k} clusters cannot be tested against {label.column}: with "
            f"{format_count(count, 'permutation')}, no p value can reach {ALPHA}.{suffix}"
        )
    if association := computed.associations.get(label.column):
        verb = "differ" if association.p <= ALPHA else "do not clearly differ"
        return f"The {k} clusters {verb} in {label.column}.{suffix}"
    significant = {
        column: curve.ari[k - 2]
        for column, curve in computed.curves.items()
        if curve.p[k - 2] <= ALPHA
    }
    label_ari = significant.pop(label.column, None)
    single_columns = [column for column in significant if CROSS not in column]
    strongest = max(single_columns, key=significant.__getitem__, default=None)
    prefix = f"Cut into {k} clusters, the scans follow"
    if computed.follows_site:
        return f"{prefix} {study.roles.site}, and {label.column} cannot be separated from it."
    adjusted = computed.adjusted
    if label_ari is None and adjusted and adjusted.p <= ALPHA:
        return (
            f"{prefix} mean connectivity, and {label.column} once that is removed"
            f"{_describe_complete_cases(computed)}.{suffix}"
        )
    if label_ari is None:
        strongest = strongest or ("mean connectivity" if adjusted else None)
        alternative = f", and {strongest} instead" if strongest else ""
        return f"{prefix} {label.column} no better than chance{alternative}.{suffix}"
    if computed.follows_length:
        return f"{prefix} scan length, which differs by {label.column}; no feature's mean does."
    if adjusted and adjusted.p > ALPHA:
        confounds = format_list(adjusted.covariates) + _describe_complete_cases(computed)
        return f"{prefix} {label.column}, but not once adjusted for {confounds}.{suffix}"
    degree = "closely" if label_ari >= 0.8 else "in part" if label_ari >= 0.2 else "only faintly"
    if strongest and significant[strongest] > label_ari:
        degree += f", and {strongest} more"
    return f"{prefix} {label.column} {degree}.{suffix}"


def _describe_complete_cases(computed: HierarchyResult) -> str:
    """Return a clause if the adjusted tree has fewer scans than the main one."""
    adjusted, total = computed.adjusted, len(computed.clusters)
    if adjusted is None or adjusted.scan_count == total:
        return ""
    return f", in the {adjusted.scan_count:,} of {total:,} scans with complete covariates"


def _build_highlights(computed: HierarchyResult) -> list[Highlight]:
    index = computed.k - 2
    highlights = [Highlight("Clusters", str(computed.k), f"of {len(computed.clusters):,} scans")]
    for column, curve in list(computed.curves.items())[:MAX_HIGHLIGHTED_LABELS]:
        chance = f"chance up to {curve.null_99[index]:z.2f}"
        highlights.append(Highlight(f"ARI with {column}", f"{curve.ari[index]:z.2f}", chance))
    for column, association in computed.associations.items():
        chance = f"chance {association.chance:.2f}, {format_p_value(association.p)}"
        highlights.append(Highlight(f"η² of {column}", f"{association.effect:.2f}", chance))
    if adjusted := computed.adjusted:
        name = f"Adjusted for {format_list(adjusted.covariates)}"
        chance = f"chance up to {adjusted.null_99:z.2f}"
        highlights.insert(2, Highlight(name, f"{adjusted.ari:z.2f}", chance))
    return highlights


def _write_notes(study: Study, computed: HierarchyResult) -> list[str]:
    notes, site = [], study.roles.site
    for label in computed.labels:
        if label.column in computed.associations:
            notes.append(f"{label.column} is continuous, so it has an effect size and no ARI.")
        elif label.column not in computed.curves:
            reason = "no two scans share it" if label.n_levels > 1 else "it has under two groups"
            if label.is_continuous and label.n_levels > 1:
                reason = "it has values in under two clusters"
            notes.append(f"{label.column} is not scored: {reason}.")
        elif label.column in study.scans.columns:
            notes += describe_site_confounding(computed.linkage.sample, label)
            if n_missing := (label.codes < 0).sum():
                unlabelled = format_count(n_missing, "scan")
                notes.append(f"Clustered but not scored: {unlabelled} with no {label.column}.")
    main = computed.label
    is_k_from_label = main and main.column in computed.curves and not computed.parameters.k
    if main and is_k_from_label and (n_extra := computed.k - main.n_levels):
        notes.append(f"k was raised by {n_extra}, to cut off branches of outlying scans.")
    if computed.linkage.sample.removes_site and site in computed.curves:
        notes.append(f"The effect of {site} was removed, so its ARI is low by construction.")
    if computed.curves and not can_reach_alpha(computed.parameters.permutations):
        notes.append(f"With under 99 permutations, no ARI can reach p ≤ {ALPHA}.")
    return notes


def _write_methods(computed: HierarchyResult) -> list[str]:
    parameters = computed.parameters
    linkage = "Ward's" if parameters.linkage == "ward" else parameters.linkage
    sentences = [
        f"The {len(computed.clusters):,} scans were clustered hierarchically with {linkage} "
        f"linkage on Euclidean distances [phantoms], and the tree was cut into {computed.k} "
        "clusters."
    ]
    if computed.curves:
        schemes = "; ".join(f"{column} {curve.scheme}" for column, curve in computed.curves.items())
        sentences.append(
            f"Cuts into 2 to {computed.max_k} clusters were compared with each label by the "
            f"adjusted Rand index [ari], against the 99th percentile of "
            f"{parameters.permutations:,} permutations ({schemes}), uncorrected for the number of "
            "cuts."
        )
    if computed.associations:
        sentences.append(
            f"The clusters were compared on {format_list(computed.associations)} by η² of ranks, "
            f"against {parameters.permutations:,} permutations within the study design."
        )
    if adjusted := computed.adjusted:
        sentences.append(
            "The tree was rebuilt after removing the linear effects of "
            f"{format_list(adjusted.covariates)}, and its cut into {adjusted.k} clusters was "
            f"tested in the same way{_describe_complete_cases(computed)}."
        )
    return sentences


def _build_ari_table(computed: HierarchyResult) -> pd.DataFrame:
    if not computed.curves:
        raise NotApplicableError("Choose a label with groups to compare the clusters with.")
    tables = []
    for column, curve in computed.curves.items():
        table = {
            "label": column,
            "k": np.arange(2, computed.max_k + 1),
            "ari": curve.ari,
            "null_99": curve.null_99,
            "p": curve.p,
            "significant": curve.p <= ALPHA,
        }
        if unrestricted := computed.unrestricted_curves.get(column):
            table["null_99_free"] = unrestricted.null_99
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)
