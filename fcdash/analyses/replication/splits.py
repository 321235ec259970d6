"""The division of a sample into discovery and held-out scans."""

from collections.abc import Mapping, Sequence

import numpy as np

from fcdash.errors import InputError, Keyword, ParameterError, make_choice_error
from fcdash.features.sample import Sample, match_scans
from fcdash.study.model import Study
from fcdash.study.workspace import list_studies, open_study

MIN_UNITS = 20  # on each side of a split, the reference group apart
RANDOM_HALF = "a random half"


def open_second_study(name: str) -> Study:
    """Return the workspace's study with the ID or, if unique, the name `name`."""
    studies = list_studies()
    matches = [metadata for metadata in studies if name in (metadata.id, metadata.name)]
    if len(matches) != 1:
        choices = [metadata.id for metadata in matches or studies]
        raise make_choice_error("second_study", name, choices)
    return open_study(matches[0].id)


def list_splits(
    study: Study, sample: Sample, holdout: Mapping[str, Sequence[str]], seed: int
) -> dict[str, np.ndarray]:
    """Return each split's name and mask of held-out scans, the largest split first."""
    if holdout:
        mask = match_scans(study, sample.scans, holdout, "holdout")
        if min(counts := _count_units(sample, mask)) < MIN_UNITS:
            reason = (
                f"it leaves {counts[0]} independent participants for discovery and {counts[1]} for "
                f"replication; each needs {MIN_UNITS}."
            )
            raise ParameterError("holdout", dict(holdout), reason)
        return {", ".join(f"{name} = {' or '.join(holdout[name])}" for name in holdout): mask}
    sites = {}
    if sample.site:
        masks = {name: sample.site.codes == code for code, name in enumerate(sample.site.names)}
        sites = {name: m for name, m in masks.items() if min(_count_units(sample, m)) >= MIN_UNITS}
    if len(sites) > 1:
        return dict(sorted(sites.items(), key=lambda item: -item[1].sum()))
    mask = _draw_half(sample, np.random.default_rng(seed))
    if min(counts := _count_units(sample, mask)) < MIN_UNITS:
        raise InputError(
            t"Replication needs {2 * MIN_UNITS} independent participants outside any "
            t"{Keyword('reference')} group; there are {sum(counts)}."
        )
    return {RANDOM_HALF: mask}


def _count_units(sample: Sample, is_held_out: np.ndarray) -> tuple[int, int]:
    """Count the clustered units in discovery, and those that only the held-out scans have."""
    is_clustered = ~sample.reference_mask
    is_new = ~np.isin(sample.units, sample.units[~is_held_out])
    discovery, held_out = (
        set(sample.units[mask & is_clustered]) for mask in (~is_held_out, is_new)
    )
    return len(discovery), len(held_out)


def _draw_half(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Return a mask of half the units, balanced over the reference group and over sites."""
    first_scans = np.unique(sample.units, return_index=True)[1]
    sites = sample.site.codes[first_scans] if sample.site else np.zeros(sample.n_units)
    order = np.lexsort([rng.random(sample.n_units), sites, sample.reference_mask[first_scans]])
    return np.isin(sample.units, order[1::2])
