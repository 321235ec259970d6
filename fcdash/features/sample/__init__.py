"""The analysed scans and how they are related: the one source for folds, permutations and n."""

from fcdash.features.sample.building import (
    add_covariates,
    add_label,
    add_reference,
    apply_exclusions,
    build_sample,
    exclude_incomplete_scans,
    match_scans,
    require_label,
)
from fcdash.features.sample.model import Sample

__all__ = [
    "Sample",
    "add_covariates",
    "add_label",
    "add_reference",
    "apply_exclusions",
    "build_sample",
    "exclude_incomplete_scans",
    "match_scans",
    "require_label",
]
