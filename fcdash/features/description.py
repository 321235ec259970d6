"""Notes and methods sentences on the fitted adjustments, and on site as a confound."""

from typing import TYPE_CHECKING

import numpy as np

from fcdash.features.sample import Sample
from fcdash.features.variables import Variable
from fcdash.formatting import format_count, format_list

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

    from fcdash.features.transformers import SampleTransformer, SiteHarmoniser

HARMONISATION_DESCRIPTIONS = {"regress": "removing each site's mean", "combat": "ComBat [combat]"}


def describe_adjustments(pipeline: Pipeline, sample: Sample) -> tuple[list[str], list[str]]:
    """Return the notes and the methods sentences of a `pipeline` that was fitted on `sample`."""
    notes, methods, steps = [], [], pipeline.named_steps
    reference = f"the {format_count(sample.reference_mask.sum(), 'reference scan')}"
    if (harmoniser := steps.get("harmonise")) and not harmoniser.site_names_:
        notes.append("Nothing was harmonised: that takes two sites with at least two scans each.")
    elif harmoniser:
        fitted_on = "" if sample.is_reference is None else f", fitted on {reference}"
        methods.append(f"{_describe_harmoniser(harmoniser, sample)}{fitted_on}.")
        notes += _describe_unfitted_sites(harmoniser, sample)
    covariates = format_list(sample.covariate_names, max_items=20)
    if (removal := steps.get("covariates")) and sample.is_reference is None:
        methods.append(f"Linear effects of {covariates} were removed from each feature.")
    elif removal and covariates:
        methods.append(
            f"Features were deviation scores: residuals of a linear model of {covariates} fitted "
            f"on {reference}, divided by their residual SD, and leave-one-out for those scans. "
            "The covariates' remaining effects were then removed among the other scans."
        )
        notes += _describe_sites_without_reference(sample, removal.site_names_)
    elif removal:
        methods.append(f"Features were deviation scores, by the mean and SD of {reference}.")
    if "standardise" in steps:
        methods.append("Each feature was standardised.")
    return notes, methods


def describe_site_confounding(sample: Sample, label: Variable) -> list[str]:
    """Return a sentence with the cross-table if site largely determines the groups of `label`."""
    site = sample.site
    if not site or label.is_continuous or not sample.is_confounded_with_site(label):
        return []
    is_known = (label.codes >= 0) & (site.codes >= 0)
    pairs = [site.codes[is_known], label.codes[is_known]]
    cells, counts = np.unique(pairs, axis=1, return_counts=True)
    table = format_list(
        (
            f"{site.names[site_code]}: {format_count(count, 'scan')} of {label.names[label_code]}"
            for (site_code, label_code), count in zip(cells.T, counts, strict=True)
        ),
        max_items=8,
    )
    if len(set(cells[0])) < len(counts):
        return [f"{site.column} largely determines {label.column} ({table})."]
    return [
        f"{label.column} cannot be told from {site.column}, as each site scanned one group "
        f"({table}). Harmonising removes both."
    ]


def _describe_harmoniser(harmoniser: SiteHarmoniser, sample: Sample) -> str:
    assert sample.site is not None
    terms = [sample.confounds[role].column for role in harmoniser.encoder_.levels_]
    if harmoniser.model_.models_people_:
        terms.append("a random intercept for person")
    description = HARMONISATION_DESCRIPTIONS[harmoniser.kind]
    model = f", with {format_list(terms)} in the model" if terms else ""
    return f"Sites ({sample.site.column}) were harmonised by {description}{model}"


def _describe_unfitted_sites(step: SampleTransformer, sample: Sample) -> list[str]:
    assert sample.site is not None
    sources, notes = step.get_site_sources(sample), []
    adjusted = [name for name, source in sources.items() if source != "none"]
    if len(skipped := np.flatnonzero(sample.site.get_level_indices(adjusted) < 0)):
        notes.append(
            "Not harmonised, for too few scans at their site or no known site: "
            f"{format_list(sample.scans[skipped])}."
        )
    return notes + _describe_sites_without_reference(sample, adjusted)


def _describe_sites_without_reference(sample: Sample, site_names: list[str]) -> list[str]:
    if sample.site is None or sample.is_reference is None:
        return []
    indices = sample.site.get_level_indices(site_names)[sample.is_reference]
    names = [name for index, name in enumerate(site_names) if (indices == index).sum() < 2]
    if not names:
        return []
    return [
        f"Under two reference scans at {format_list(names)}: the offset there was estimated from "
        "the other scans."
    ]
