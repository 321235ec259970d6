"""The result of `compare_robustness`, with the three tables of the R-CLAN paper."""

from functools import partial

import pandas as pd

from fcdash.analyses.clustering import report
from fcdash.analyses.density.compute import COMPARED_METHODS
from fcdash.analyses.result import Result
from fcdash.analyses.robustness.compute import RobustnessResult, Sweeps
from fcdash.analyses.robustness.report import (
    COMPARABILITY_NOTE,
    SELECTION_WARNING,
    build_tolerance_highlight,
    describe_sweeps,
    format_decibels,
)
from fcdash.figures.robustness import Curve, plot_sweep_comparison
from fcdash.formatting import format_list

SNR_COLUMNS = {"breaking": "Breaking", "tolerance": "Tolerance", "null": "One group"}
PURITY_COLUMNS = {"purity": "Purity", "chance_purity": "Chance"}
SELECTION_PURITY_COLUMNS = {
    "label_free_purity": "Label-free",
    "purity": "As published",
    "chance_purity": "Shuffled",
}


def report_robustness_comparison(computed: dict[tuple[str, str], RobustnessResult]) -> Result:
    results = list(computed.values())
    first, embedding = results[0].noiseless, results[0].noiseless.embedding
    sweeps = {f"{method}, {measure}": item.sweeps for (measure, method), item in computed.items()}
    levels = {name: item.summarise_levels() for name, item in sweeps.items()}
    curves = [
        Curve(name, levels[name], index // len(COMPARED_METHODS), name.startswith("DBSCAN"))
        for index, name in enumerate(sweeps)
        if sweeps[name].has_clusters
    ]
    rows = pd.DataFrame(
        map(_summarise_result, results),
        pd.MultiIndex.from_tuples(computed, names=["Measure", "Method"]),
    )
    headline, purity_columns = _format_headline(sweeps), PURITY_COLUMNS
    if embedding.uses_label_selection:
        headline, purity_columns = f"{SELECTION_WARNING} {headline}", SELECTION_PURITY_COLUMNS
    tables = {
        "snr": _select_columns(rows, SNR_COLUMNS),
        "purity": _select_columns(rows, purity_columns),
        "separation": _select_columns(rows, {"separation_index": "Separation index"}),
        "sweep": pd.concat(levels, names=["run"]),
    }
    notes = [note for result in results for note in result.noiseless.embedding.features.notes]
    methods = [line for result in results for line in report.list_methods(result.noiseless)]
    return Result(
        headline=headline,
        summary={"n_scans": len(embedding.points)}
        | {
            name: {"tolerance_snr_db": item.tolerance_snr, "breaking_snr_db": item.breaking_snr}
            for name, item in sweeps.items()
        },
        highlights=[build_tolerance_highlight(name, item) for name, item in sweeps.items()],
        figure_factories={
            name: partial(plot_sweep_comparison, curves, name, embedding.uses_label_selection)
            for name in ("ari", "n_clusters", "purity")
            if any(name in curve.levels for curve in curves)
        },
        table_factories={name: table.copy for name, table in tables.items() if len(table)},
        chosen=report.get_resolved_values(embedding, first.clustering),
        ranges=report.get_slider_ranges(embedding, first.clustering, first.reference),
        notes=[*notes, COMPARABILITY_NOTE],
        methods=[*dict.fromkeys(methods), describe_sweeps(results[0])],
        sample=first.sample,
    )


def _summarise_result(result: RobustnessResult) -> dict[str, object]:
    return report.summarise_scores(result.noiseless) | {
        "breaking": format_decibels(result.sweeps.breaking_snr),
        "tolerance": format_decibels(result.sweeps.tolerance_snr),
        "null": format_decibels(result.sweeps.null_tolerance_snr),
    }


def _select_columns(rows: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    return rows[list(titles)].rename(columns=titles).dropna(how="all")


def _format_headline(sweeps: dict[str, Sweeps]) -> str:
    snrs = {name: item.tolerance_snr for name, item in sweeps.items() if item.has_clusters}
    if not snrs:
        return "No combination finds clusters for noise to break."
    lowest = min(snrs.values())
    names = [name.replace(", ", " on ", 1) for name, snr in snrs.items() if snr == lowest]
    return f"Most robust: {format_list(names)}, with a tolerance SNR of {format_decibels(lowest)}."
