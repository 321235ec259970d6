"""The flow of scans from the input files to the analysed sample."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from fcdash.features.embedding import REFERENCE_REASON
from fcdash.features.sample import Sample
from fcdash.study.model import Study


@dataclass(frozen=True)
class Stage:
    name: str
    exclusions: dict[str, str]  # scan -> reason

    def count_reasons(self) -> dict[str, int]:
        """Count scans by reason, treating "3 missing regions" and "1 missing region" as one."""
        reasons = (re.sub(r"^[\d,]+ (\D*?)s?$", r"\1s", text) for text in self.exclusions.values())
        return dict(Counter(reasons).most_common())


@dataclass(frozen=True)
class Flow:
    stages: tuple[Stage, ...]  # those that excluded at least one scan, in order
    n_scans: int  # analysed
    n_people: int
    groups: dict[str, int]  # analysed scans by group

    @property
    def n_excluded(self) -> int:
        return sum(len(stage.exclusions) for stage in self.stages)


def _format_reason(reason: str | None) -> str:
    """Turn a reason that completes "Excluded 3 scans" into one that stands alone."""
    if reason is None:
        return "no data for this analysis"
    return "manual exclusion" if reason == "by choice" else reason.removeprefix("for ")


def trace_exclusions(study: Study, sample: Sample, group_masks: dict[str, np.ndarray]) -> Flow:
    """Account for every scan that was read. Each counts at the first stage that excluded it."""
    unanalysed_scans = study.scans.index.difference(sample.scans, sort=False)
    reference_scans = [
        scan for scan in unanalysed_scans if sample.exclusions.get(scan) == REFERENCE_REASON
    ]
    excluded_scans = unanalysed_scans.difference(reference_scans, sort=False)
    filtered = dict(study.import_summary.filtered)
    stages = (
        Stage("selection", filtered),
        Stage(
            "import",
            {
                scan: why
                for scan, why in study.exclusions.items()
                if scan not in filtered and scan not in study.scans.index
            },
        ),
        Stage(
            "analysis",
            {scan: _format_reason(sample.exclusions.get(scan)) for scan in excluded_scans},
        ),
        Stage("reference", dict.fromkeys(reference_scans, "not clustered")),
    )
    return Flow(
        stages=tuple(stage for stage in stages if stage.exclusions),
        n_scans=len(sample.scans),
        n_people=sample.n_people,
        groups={name: int(mask.sum()) for name, mask in group_masks.items()},
    )
