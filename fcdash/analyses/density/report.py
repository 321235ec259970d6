"""The result of `density`."""

import numpy as np
import pandas as pd

from fcdash.analyses.clustering import report
from fcdash.analyses.clustering.compute import Agreement, ScoredClustering
from fcdash.analyses.density.compute import DensityResult
from fcdash.analyses.result import Highlight, Result
from fcdash.figures.density import (
    plot_epsilon_steps,
    plot_k_distances,
    plot_reachability,
    select_reachability_limit,
)
from fcdash.figures.scans import plot_scan_map
from fcdash.formatting import format_percent


def report_density(computed: DensityResult, colour: str | None) -> Result:
    scored, clustering, reference = computed.scored, computed.clustering, computed.scored.reference
    embedding, ordering = scored.embedding, clustering.ordering
    scans = embedding.sample.scans
    colouring = report.colour_scans(embedding, colour, clustering.labels, reference.labels)
    limit = select_reachability_limit(ordering, reference)
    headline, step = report.format_clustering_headline(scored), computed.competing_step
    if step is not None:
        plot = computed.epsilon_plot
        headline += (
            f" A competing step, at epsilon {plot.get_midpoint(step):.4g}, gives "
            f"{plot.counts[step]} clusters, as OPTICS does."
        )
    return Result(
        headline=headline,
        summary=report.summarise_scores(scored)
        | {"min_samples": ordering.min_samples, "epsilon": clustering.epsilon},
        highlights=_list_highlights(scored),
        figure_factories={
            "reachability": lambda: plot_reachability(clustering, scans, colouring, limit),
            "map": lambda: plot_scan_map(embedding.map_coordinates, scans, colouring),
            "epsilon": lambda: plot_epsilon_steps(computed.epsilon_plot, clustering.epsilon, step),
            "k_distance": lambda: plot_k_distances(computed.epsilon_plot, ordering.min_samples),
        },
        table_factories={
            "clusters": lambda: _build_cluster_table(computed),
            "groups": lambda: report.build_agreement_table(scored.agreement),
        },
        notes=list(embedding.features.notes),
        methods=report.list_methods(scored),
        chosen=report.get_resolved_values(embedding, clustering),
        ranges=report.get_slider_ranges(embedding, clustering, scored.reference),
        sample=scored.sample,
    )


def _list_highlights(scored: ScoredClustering) -> list[Highlight]:
    clustering, agreement = scored.clustering, scored.agreement
    highlights = [
        Highlight("Clusters", str(clustering.n_clusters)),
        Highlight("Outliers", f"{clustering.n_outliers:,}", f"of {len(clustering.labels):,} scans"),
    ]
    if agreement and scored.label_free_agreement:
        highlights.append(build_purity_highlight("Purity, label-free", scored.label_free_agreement))
        highlights.append(build_purity_highlight("Purity, label-guided", agreement))
    elif agreement:
        highlights.append(build_purity_highlight("Purity", agreement))
        highlights.append(Highlight("Adjusted Rand index", f"{agreement.ari:z.2f}", "chance 0"))
    elif association := scored.association:
        chance = f"chance {association.chance:.2f}"
        highlights.append(Highlight(association.effect_size, f"{association.effect:.2f}", chance))
    if clustering.separation_index:
        highlights.append(Highlight("Separation index", f"{clustering.separation_index:.2f}"))
    return highlights


def build_purity_highlight(name: str, agreement: Agreement) -> Highlight:
    null_name = "permuted labels" if agreement.repeats_selection else "chance"
    null_text = f"{null_name} {format_percent(agreement.chance_purity)}"
    return Highlight(name, format_percent(agreement.purity.overall), null_text)


def _build_cluster_table(computed: DensityResult) -> pd.DataFrame:
    ordering = computed.clustering.ordering
    columns = {
        "cluster": computed.clustering.labels,
        "order": ordering.order.argsort(),
        "reachability": np.where(np.isfinite(ordering.reachability), ordering.reachability, np.nan),
    }
    return report.build_scan_table(computed.scored.embedding.study, computed.scored.sample, columns)
