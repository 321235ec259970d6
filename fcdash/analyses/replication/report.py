"""The result of `replicate_clusters`."""

from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.clustering.evidence import find_explaining_confound
from fcdash.analyses.clustering.findings import format_explanation
from fcdash.analyses.clustering.report import build_scan_table
from fcdash.analyses.replication.compute import Replication
from fcdash.analyses.replication.fitting import Cohort, Split
from fcdash.analyses.replication.splits import RANDOM_HALF
from fcdash.analyses.result import Finding, Highlight, Result
from fcdash.errors import NotApplicableError
from fcdash.features.embedding import take_map_columns
from fcdash.figures.replication import plot_cluster_agreement, plot_cohort_maps, plot_profile_pairs
from fcdash.figures.theme import Figure
from fcdash.figures.verdict import plot_null_distribution
from fcdash.formatting import format_count, format_list, format_p_value
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.validation.replication import Scores

TABLES = "clusters", "splits", "agreement", "profiles", "outcomes"
MIN_ARI = 0.5  # under it, a significant replication is called partial
COHORT_NAMES = "discovery", "held out"


def report_replication(computed: Replication) -> Result:
    split, name, features = computed.displayed, computed.displayed_name, computed.features
    (ari, null_ari), (silhouette, null_silhouette) = map(
        computed.average_score, ("ari", "silhouette")
    )
    sample = computed.subtypes.sample if computed.parameters.second_study else features.sample
    n_held_out = sum(len(split.assigned) for split in computed.splits.values())
    associations = computed.associations
    confound = None if associations is None else find_explaining_confound(associations)
    result = Result(
        headline=_format_headline(computed, ari),
        summary={
            "n_scans": len(sample.scans),
            "n_held_out": n_held_out,
            "n_splits": len(computed.splits),
            "ari": ari,
            "null_ari": null_ari,
            "replication_p": computed.p,
            "explaining_confound": confound and confound.column,
        },
        table_factories={
            "clusters": partial(_build_cluster_table, computed),
            "splits": partial(_build_split_table, computed),
        },
        figure_factories={"cohorts": partial(_plot_cohorts, split, name)},
        notes=[*features.notes, *_list_notes(computed)],
        methods=[*features.methods, *_list_methods(computed)],
        chosen={"split": name},
        ranges={"split": tuple(computed.splits)},
        sample=sample,
    )
    if not computed.tested:
        return result
    statistics = computed.statistics
    result.highlights = [
        Highlight("Agreement (ARI)", f"{ari:z.2f}", f"one group gives {null_ari:z.2f}"),
        Highlight(
            "Held-out silhouette", f"{silhouette:.2f}", f"one group gives {null_silhouette:.2f}"
        ),
        Highlight(
            "Replication", format_p_value(computed.p), f"{len(statistics) - 1} null data sets"
        ),
        Highlight(
            "Held out",
            f"{n_held_out:,}",
            f"scans, in {format_count(len(computed.splits), 'split')}",
        ),
    ]
    result.findings = [_build_discovery_finding(computed)]
    figures: dict = {
        "replication_null": partial(
            plot_null_distribution,
            statistics[0],
            statistics[1:],
            "ARI × silhouette",
            "Null data sets",
        )
    }
    tables: dict = {"profiles": partial(_build_profile_table, split)}
    if split.scores:
        agreement = _build_agreement_table(split, split.scores)
        figures["cluster_agreement"] = partial(plot_cluster_agreement, agreement)
        figures["profile_pairs"] = lambda: plot_profile_pairs(
            split.discovery.profiles, _get_held_out_profiles(split)
        )
        tables |= {
            "agreement": lambda: agreement,
            "outcomes": partial(_get_outcome_table, computed),
        }
    result.figure_factories = {**result.figure_factories, **figures}
    result.table_factories = {**result.table_factories, **tables}
    return result


def _format_headline(computed: Replication, ari: float) -> str:
    names = list(computed.splits)
    target = f"across {len(names)} held-out sites" if len(names) > 1 else f"in {names[0]}"
    if not computed.tested:
        return "Nothing to replicate: the discovery scans form fewer than two clusters."
    if computed.p > ALPHA:
        return (
            f"No evidence that subtypes replicate {target}: one group without subtypes would be "
            "split as consistently and as clearly."
        )
    if not any(map(_has_evidence, computed.splits.values())):
        return (
            f"The best split recurs {target}, but the discovery scans gave no evidence of subtypes."
        )
    if ari < MIN_ARI:
        return f"The clusters replicate only in part {target}: above chance, at ARI {ari:.2f}."
    if computed.associations is not None and (reason := format_explanation(computed.associations)):
        return f"The clusters replicate {target}, but they may not be subtypes. {reason}"
    return f"The subtypes replicate {target}."


def _has_evidence(split: Split) -> bool:
    return split.structure_p is not None and split.structure_p <= ALPHA


def _count_clusters(cohort: Cohort) -> int:
    return len(np.unique(cohort.labels[cohort.labels >= 0]))


def _build_discovery_finding(computed: Replication) -> Finding:
    splits = computed.splits.values()
    counts = sorted({_count_clusters(split.discovery) for split in splits})
    clusters = f"{format_list(counts, 8).replace(' and ', ' or ')} clusters"
    n_supported = sum(map(_has_evidence, splits))
    scope = f" in {n_supported} of {len(splits)} splits" if len(splits) > 1 else ""
    answer = f"Yes: the discovery scans formed {clusters}{scope}."
    if not n_supported:
        answer = f"No: discovery gave no evidence of any, so its best {clusters} were tested."
    return Finding(
        "Were there subtypes to replicate?", answer, "good" if n_supported else "warning"
    )


def _list_notes(computed: Replication) -> list[str]:
    notes = []
    for name, split in computed.splits.items():
        if split.n_related:
            scans = format_count(split.n_related, "scan")
            notes.append(
                f"{scans} of {name} were not tested: the same people or families are in discovery."
            )
        if split.n_extreme:
            scans = format_count(split.n_extreme, "extreme scan")
            notes.append(f"With {name} held out, {scans} joined no cluster.")
    sample = computed.features.sample
    if len(computed.splits) > 1 and sample.site:
        names = [sample.site.names[code] for code in np.unique(sample.site.codes) if code >= 0]
        if small := [name for name in names if name not in computed.splits]:
            notes.append(
                f"Too small to be held out, and used for discovery only: {format_list(small)}."
            )
    return notes


def _list_methods(computed: Replication) -> list[str]:
    split, names = computed.displayed, list(computed.splits)
    design, clustering = f"the scans of {names[0]} were held out", "The"
    if len(names) > 1:
        design = f"each of {len(names)} sites ({format_list(names, 20)}) was held out in turn"
        clustering = f"With {computed.displayed_name} held out, the"
    elif names[0] == RANDOM_HALF:
        design = f"{RANDOM_HALF} of the participants was held out"
    n_discovery = len(split.discovery.labels)
    sentences = [
        f"For replication, {design}, and the following steps were fitted on the other scans alone.",
        *split.adjustments,
        f"{clustering} {n_discovery:,} discovery scans were clustered {split.method}",
    ]
    if computed.tested:
        sentences.append(
            "Held-out scans were assigned to the nearest discovery centroid, and clustered afresh "
            "in the same space. The adjusted Rand index [ari] of the two, times the silhouette "
            f"of the assigned clusters, was compared with that of {len(computed.statistics) - 1} "
            "unimodal data sets with the held-out mean, covariance and skewness."
        )
    return sentences


def _plot_cohorts(split: Split, name: str) -> Figure:
    cohorts = {
        "Discovery": (split.discovery, split.discovery.labels),
        f"Held out: {name}": (split.held_out, split.assigned),
    }
    return plot_cohort_maps(
        {
            title: pd.DataFrame(take_map_columns(cohort.points), cohort.sample.scans).assign(
                cluster=labels
            )
            for title, (cohort, labels) in cohorts.items()
        }
    )


def _build_cluster_table(computed: Replication) -> pd.DataFrame:
    """Return each held-out scan's assigned and fresh cluster; with one split, discovery's too."""
    parts = []
    for name, split in computed.splits.items():
        if len(computed.splits) == 1:
            columns = {"cohort": COHORT_NAMES[0], "cluster": split.discovery.labels}
            parts.append(pd.DataFrame(columns, split.discovery.sample.scans))
        columns = {"cohort": COHORT_NAMES[1], "cluster": split.assigned}
        columns |= {"fresh_cluster": pd.array(split.held_out.labels), "split": name}
        parts.append(pd.DataFrame(columns, split.held_out.sample.scans))
    table = pd.concat(parts)
    scans = computed.study.scans.index.intersection(table.index, sort=False)
    return build_scan_table(computed.study, computed.features.sample, dict(table.items()), scans)


def _build_split_table(computed: Replication) -> pd.DataFrame:
    rows = {}
    for name, split in computed.splits.items():
        rows[name] = {
            "n_discovery": len(split.discovery.labels),
            "n_held_out": len(split.assigned),
            "n_clusters": _count_clusters(split.discovery),
            "structure_p": split.structure_p,
        }
        if scores := split.scores:
            rows[name] |= {"ari": scores.ari[0], "null_ari": scores.ari[1:].mean(), "p": scores.p}
    table = pd.DataFrame.from_dict(rows, "index").rename_axis("split")
    table.attrs["headings"] = {"n_discovery": "Discovery scans", "n_held_out": "Held-out scans"}
    return table


def _build_agreement_table(split: Split, scores: Scores) -> pd.DataFrame:
    n_clusters = scores.jaccard.shape[1]
    low, median, high = np.quantile(scores.jaccard[1:], [0.05, 0.5, 0.95], axis=0)
    columns = {
        "n_held_out": np.bincount(split.assigned, minlength=n_clusters),
        "jaccard": scores.jaccard[0],
        "null_low": low,
        "null_median": median,
        "null_high": high,
        "profile_r": split.profile_correlations,
    }
    table = pd.DataFrame(columns).rename_axis("cluster")
    table.attrs["headings"] = {"n_held_out": "Held-out scans"}
    return table


def _get_held_out_profiles(split: Split) -> pd.DataFrame:
    if split.held_out.profiles.empty or split.discovery.profiles.empty:
        raise NotApplicableError("Profiles need two clusters in each cohort.")
    return split.held_out.profiles


def _build_profile_table(split: Split) -> pd.DataFrame:
    tables = split.discovery.profiles, _get_held_out_profiles(split)
    columns = {
        f"cluster {cluster}, {cohort}": table[cluster]
        for cluster in tables[0]
        for cohort, table in zip(COHORT_NAMES, tables, strict=True)
    }
    return pd.DataFrame(columns).rename_axis("feature")


def _get_outcome_table(computed: Replication) -> pd.DataFrame:
    if computed.outcomes.empty:
        raise NotApplicableError("No participants column differs between the discovery clusters.")
    return computed.outcomes
