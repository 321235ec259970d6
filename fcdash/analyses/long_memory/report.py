"""The headline, figures and tables of `long_memory`."""

from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.long_memory.compute import MemoryResult
from fcdash.analyses.presentation import colour_by_variable
from fcdash.analyses.result import Highlight, Result
from fcdash.figures.long_memory import plot_memory_by_region, plot_spectrum, plot_wavelet_variance
from fcdash.figures.theme import Figure
from fcdash.formatting import format_count, format_list, format_number
from fcdash.methods.connectivity.band import compute_dct_power, get_dct_frequencies
from fcdash.study.model import Series, Study

MAX_FRACTION_AT_BOUND = 0.05  # more suggests that the pass band is wrong


def report_long_memory(study: Study, computed: MemoryResult) -> Result:
    parameters, sample, d = computed.parameters, computed.sample, computed.d
    scans, names = sample.scans, study.regions["name"].astype(str).tolist()
    colours, mean_d = colour_by_variable(sample.label, scans), d.mean()
    at_bound, mean_text = computed.fraction_at_bound, format_number(mean_d)
    regions = pd.DataFrame({"mean_d": d.mean(axis=0)}, pd.Index(names, name="region"))
    result = Result(
        headline=f"The memory parameter d averages {mean_text}, where white noise has 0.",
        summary={"n_scans": len(scans), "mean_d": mean_d, "share_at_bound": at_bound},
        highlights=[
            Highlight("Mean d", mean_text, f"Hurst exponent {mean_d + 0.5:.2f}"),
            Highlight("At a bound", f"{at_bound:.1%}", "of estimates, at −0.5 or 1.5"),
        ],
        figure_factories={
            "memory": partial(plot_memory_by_region, d, study.regions, colours),
            "wavelet_variance": partial(
                plot_wavelet_variance,
                computed.variance,
                colours,
                parameters.region or "all regions",
            ),
            "spectrum": partial(_plot_scan_spectrum, study.series[computed.scan], computed.scan),
        },
        table_factories={
            "memory": lambda: pd.DataFrame(d, scans.rename("scan"), names),
            "regions": lambda: regions,
            "bands": partial(_build_band_table, [study.series[scan] for scan in scans]),
        },
        notes=list(computed.notes),
        methods=list(computed.methods),
        chosen={"one_scan": computed.scan},
        sample=sample,
    )
    if at_bound > MAX_FRACTION_AT_BOUND:
        result.headline += " Many estimates are at a bound: check the pass band on the spectrum."
    if sample.label and (effect := computed.effect) and (test := effect.contrast):
        regions["f"], regions["p"], regions["q"] = test.f, test.p, test.q
        n_significant = result.summary["n_significant"] = (test.q <= parameters.fdr).sum()
        detail = f"of {format_count(len(names), 'region')}, at q ≤ {parameters.fdr:g}"
        title = (
            f"{'Vary with' if sample.label.is_continuous else 'Differ by'} {sample.label.column}"
        )
        result.highlights.append(Highlight(title, str(n_significant), detail))
        adjustment = f", adjusted for {format_list(effect.covariates)}" if effect.covariates else ""
        answer = (
            f"It varies with {sample.label.column} in {n_significant or 'none'} "
            f"{detail}{adjustment}."
        )
        result.headline = " ".join([result.headline, answer, *computed.caveats])
        result.notes += effect.notes
        result.methods.append(effect.method)
    elif computed.effect:
        result.notes.append(computed.effect.model_description)
    return result


def _plot_scan_spectrum(series: Series, scan: str) -> Figure:
    interval, unit = (series.tr, "Hz") if series.tr else (1, "cycles per volume")
    frequencies = get_dct_frequencies(series.n_volumes) / interval
    power = compute_dct_power(series.read()).mean(axis=1)
    return plot_spectrum(frequencies, power, np.array(series.band) / interval, unit, scan)


def _build_band_table(all_series: list[Series]) -> pd.DataFrame:
    """Count the scans of each pass band, in cycles per volume and, given a TR, in hertz."""
    bands = pd.DataFrame(
        [(*series.band, series.tr) for series in all_series],
        columns=["low (per volume)", "high (per volume)", "TR (s)"],
        dtype=float,
    )
    table = bands.value_counts(dropna=False).rename("scans").reset_index()
    for edge in ("low", "high"):
        table[f"{edge} (Hz)"] = table[f"{edge} (per volume)"] / table["TR (s)"]
    return table.dropna(axis=1, how="all").set_index("scans")
