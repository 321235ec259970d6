"""The results of `robustness` and `add_noise`."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fcdash.analyses.clustering import report
from fcdash.analyses.clustering.compute import ScoredClustering
from fcdash.analyses.result import Highlight, Result
from fcdash.analyses.robustness.compute import NoiseLevel, RobustnessResult, Sweeps
from fcdash.features.sample import Sample
from fcdash.figures.density import plot_reachability, select_reachability_limit
from fcdash.figures.robustness import plot_ari_sweep, plot_count_sweep, plot_purity_sweep
from fcdash.figures.scans import plot_scan_map
from fcdash.figures.theme import Figure
from fcdash.formatting import format_count, format_list, format_number
from fcdash.methods.clustering.density import DensityClustering
from fcdash.methods.validation.noise import SNR_LEVELS_DB, TOLERANCE_ARI

MAX_NAMED_SCANS = 3
SELECTION_WARNING = "The label selected these edges, which gives robust clusters even in noise."
COMPARABILITY_NOTE = "SNRs are comparable only between runs on the same kind of features."


def report_robustness(computed: RobustnessResult) -> Result:
    noiseless, sweeps = computed.noiseless, computed.sweeps
    embedding, levels = noiseless.embedding, sweeps.summarise_levels()
    snrs = {"tolerance": sweeps.tolerance_snr, "breaking": sweeps.breaking_snr}
    figures: dict[str, Callable[[], Figure]] = {"clusters": lambda: plot_count_sweep(levels)}
    tables = {"sweep": lambda: levels}
    if sweeps.has_clusters:
        figures["ari"] = lambda: plot_ari_sweep(levels, snrs)
        tables["switching"] = lambda: _build_switching_table(computed)
    if agreement := noiseless.agreement:
        figures["purity"] = lambda: plot_purity_sweep(
            levels, agreement.chance_purity, embedding.uses_label_selection
        )
    headline = _format_headline(computed)
    unreached_notes = [
        f"The {name} SNR was not reached: it lies {format_decibels(snr)}."
        for name, snr in snrs.items()
        if np.isinf(snr)
    ]
    return Result(
        headline=f"{SELECTION_WARNING} {headline}" if embedding.uses_label_selection else headline,
        summary={
            "n_scans": len(embedding.points),
            "n_clusters": noiseless.clustering.n_clusters,
            "tolerance_snr_db": sweeps.tolerance_snr,
            "breaking_snr_db": sweeps.breaking_snr,
            "breaking_snr_min_db": sweeps.breaking_snrs.min(),
            "breaking_snr_max_db": sweeps.breaking_snrs.max(),
            "one_group_tolerance_snr_db": sweeps.null_tolerance_snr,
        },
        highlights=_list_highlights(sweeps),
        figure_factories=figures,
        table_factories=tables,
        notes=[*embedding.features.notes, *unreached_notes, COMPARABILITY_NOTE],
        methods=[*report.list_methods(noiseless), describe_sweeps(computed)],
        sample=noiseless.sample,
    )


def report_too_few_scans(sample: Sample) -> Result:
    return Result(
        headline=f"Too few scans to look for clusters: there are only {len(sample.scans)}.",
        summary={"n_scans": len(sample.scans), "tolerance_snr_db": None, "breaking_snr_db": None},
        sample=sample,
    )


def report_noise_level(computed: NoiseLevel, colour: str | None) -> Result:
    embedding, original = computed.noiseless.embedding, computed.noiseless.clustering
    clustering, scans = computed.clustering, embedding.sample.scans
    colouring = report.colour_scans(embedding, colour, computed.labels, original.labels)
    figures = {"map": lambda: plot_scan_map(computed.map_coordinates, scans, colouring)}
    if isinstance(clustering, DensityClustering):
        limit = select_reachability_limit(clustering.ordering, clustering)
        figures["reachability"] = lambda: plot_reachability(clustering, scans, colouring, limit)
    switched, snr = scans[computed.is_switched], format_decibels(computed.snr_db)
    outcome = f"{format_count(len(switched), 'scan') if len(switched) else 'no scan'} switched"
    if 0 < len(switched) <= MAX_NAMED_SCANS:
        outcome += f": {format_list(switched)}"
    columns = {
        "cluster": computed.labels,
        "without_noise": original.labels,
        "switched": computed.is_switched,
    }
    return Result(
        headline=f"At {snr}: {format_count(clustering.n_clusters, 'cluster')}, and {outcome}.",
        summary={
            "n_scans": len(scans),
            "n_clusters": clustering.n_clusters,
            "n_switched": len(switched),
        },
        figure_factories=figures,
        table_factories={
            "clusters": lambda: report.build_scan_table(
                embedding.study, computed.noiseless.sample, columns
            )
        },
        notes=list(embedding.features.notes),
        methods=[
            *embedding.features.methods,
            report.describe_clustering(computed.noiseless.clusterer, original),
            f"White Gaussian noise was then added to the clustered features at an SNR of {snr}. "
            f"{_describe_repetition(computed.noiseless)}",
        ],
        chosen=report.get_resolved_values(embedding, original),
        ranges=report.get_slider_ranges(embedding, original, computed.noiseless.reference),
        sample=computed.noiseless.sample,
    )


def format_decibels(snr_db: float) -> str:
    if np.isnan(snr_db):
        return "none"
    if np.isinf(snr_db):
        return f"below {format_decibels(SNR_LEVELS_DB[-1])}"
    return f"{format_number(snr_db, 'g')} dB"


def describe_sweeps(computed: RobustnessResult) -> str:
    first, last = map(format_decibels, SNR_LEVELS_DB[[0, -1]])
    return (
        "Robustness was assessed by R-CLAN [density]: white Gaussian noise was added to the "
        f"clustered features at SNRs from {first} to {last} in steps of 1 dB, in "
        f"{format_count(len(computed.sweeps.runs), 'run')}. "
        f"{_describe_repetition(computed.noiseless)} The tolerance "
        f"SNR was the highest at which the median ARI with the {first} partition was under "
        f"{TOLERANCE_ARI}, and the breaking SNR the first at which any scan changed cluster."
    )


def build_tolerance_highlight(name: str, sweeps: Sweeps) -> Highlight:
    if not sweeps.has_clusters:
        return Highlight(name, "no clusters")
    null = f"unimodal null {format_decibels(sweeps.null_tolerance_snr)}" if sweeps.null_aris else ""
    return Highlight(name, format_decibels(sweeps.tolerance_snr), null)


def _describe_repetition(noiseless: ScoredClustering) -> str:
    clustering, text = noiseless.clustering, "The noisy features were clustered again"
    if not isinstance(clustering, DensityClustering) or clustering.epsilon is None:
        return f"{text} with the same settings."
    if clustering.epsilon_rule == "manual":
        return f"{text} with the same epsilon."
    return f"{text}, each time with epsilon chosen anew by the automatic rule."


def _format_headline(computed: RobustnessResult) -> str:
    sweeps, cluster_count = computed.sweeps, computed.noiseless.clustering.n_clusters
    first, last = map(format_decibels, SNR_LEVELS_DB[[0, -1]])
    if not sweeps.has_clusters:
        if cluster_count > 1:
            return f"The clusters do not survive even the faintest noise ({first})."
        reason = report.format_clustering_headline(computed.noiseless)
        return f"There are no clusters for noise to break. {reason}"
    snr, null_snr = sweeps.tolerance_snr, sweeps.null_tolerance_snr
    if np.isinf(snr):
        return f"The {cluster_count} clusters hold at every level of noise, down to {last}."
    text = f"The {cluster_count} clusters break down at an SNR of {format_decibels(snr)}"
    if not np.isfinite(null_snr):
        return f"{text}."
    if null_snr <= snr:
        return f"{text}, no later than splits of unimodal null data ({format_decibels(null_snr)})."
    return f"{text}. Splits of unimodal null data break down at {format_decibels(null_snr)}."


def _list_highlights(sweeps: Sweeps) -> list[Highlight]:
    if not sweeps.has_clusters:
        return []
    lowest = format_decibels(sweeps.breaking_snrs.min()).removesuffix(" dB")
    highest = format_decibels(sweeps.breaking_snrs.max())
    return [
        build_tolerance_highlight("Tolerance SNR (lower is more robust)", sweeps),
        Highlight(
            "Breaking SNR (the first scan switches)",
            format_decibels(sweeps.breaking_snr),
            f"{lowest} to {highest} in {format_count(len(sweeps.runs), 'run')}",
        ),
    ]


def _build_switching_table(computed: RobustnessResult) -> pd.DataFrame:
    """Return the scans by the SNR at which they first change cluster; NaN if they never do."""
    snrs = computed.sweeps.switching_snrs
    columns = {
        "snr_db": np.where(np.isfinite(snrs), snrs, np.nan),
        "cluster": computed.noiseless.clustering.labels,
    }
    table = report.build_scan_table(
        computed.noiseless.embedding.study, computed.noiseless.sample, columns
    )
    return table.sort_values("snr_db", ascending=False, kind="stable")
