"""The result of `estimate_power`."""

import numpy as np

from fcdash.analyses.clustering.findings import format_units
from fcdash.analyses.power.compute import (
    MAX_ENLARGED_UNITS,
    SIZE_FACTORS,
    TARGET_POWER,
    TRIAL_COUNT,
    Power,
)
from fcdash.analyses.result import Highlight, Result
from fcdash.figures.subtypes import plot_power
from fcdash.formatting import format_list, format_percent
from fcdash.methods.clustering.base import PartitionClusterer

SCOPE_NOTE = (
    "The planted subtypes are two, of equal size, and differ along the first principal component. "
    "Unequal subtypes, or differences outside the clustered features, are harder to find."
)


def report_power(power: Power) -> Result:
    features, separations = power.embedding.features, power.detectable_separations
    sample, target = features.sample, format_percent(TARGET_POWER)
    separation = separations[sample.n_units]
    outcome = f"two subtypes {separation:.1f} SD apart would have been found {target} of the time"
    if np.isnan(separation):
        largest = power.rates["separation"].max()
        outcome = (
            f"two subtypes even {largest:g} SD apart would be found under {target} of the time"
        )
    notes = [SCOPE_NOTE, *features.notes]
    if SIZE_FACTORS[-1] * sample.n_units > MAX_ENLARGED_UNITS:
        notes.append(f"Samples are not enlarged beyond {MAX_ENLARGED_UNITS:,} people.")
    return Result(
        headline=f"With {format_units(sample)}, {outcome}.",
        summary={"n_scans": len(sample.scans), "detectable_separation": separation},
        highlights=[
            Highlight(f"With n = {size:,}", f"{value:.1f} SD", f"for {target} power")
            for size, value in separations.items()
            if np.isfinite(value)
        ],
        figure_factories={"power": lambda: plot_power(power.rates, TARGET_POWER)},
        table_factories={"power": lambda: power.rates},
        notes=notes,
        methods=[*features.methods, _describe_method(power)],
        sample=sample,
    )


def _describe_method(power: Power) -> str:
    separations, method = power.detectable_separations, power.clusterer.title
    if isinstance(power.clusterer, PartitionClusterer):
        k = f"= {power.clusterer.k}" if power.is_k_requested else "chosen against the null"
        method += f", with k {k}"
    sample = power.embedding.sample
    adjustment = "adjusted likewise, " if sample.covariates or sample.removes_site else ""
    text = (
        f"Power was estimated for samples of {format_list([f'{n:,}' for n in separations])} "
        "independent units by planting two equal clusters, separated along the first principal "
        "component, in Gaussian data with the observed covariance. At each "
        f"separation, {TRIAL_COUNT} such data sets were {adjustment}clustered ({method}) and "
        "tested for structure against as many null data sets."
    )
    if np.isfinite(list(separations.values())).any():
        target = format_percent(TARGET_POWER)
        text += f" The separation for {target} power was interpolated linearly."
    return text
