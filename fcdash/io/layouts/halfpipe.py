"""HALFpipe: https://github.com/HALFpipe/HALFpipe"""

import math
from typing import Any

from fcdash.io.cells import parse_positive_number
from fcdash.io.layouts.base import Layout
from fcdash.io.records import TemporalFilter


def parse_sidecar(fields: dict[str, Any]) -> dict[str, Any]:
    """Its SamplingFrequency is in seconds in some versions, so only RepetitionTime is used."""
    temporal_filter = None
    match fields:
        case {"Setting": {"BandpassFilter": {"Type": "frequency_based", **cutoffs}}}:
            low, high = (parse_positive_number(cutoffs.get(key)) for key in ("Low", "High"))
            temporal_filter = TemporalFilter(low or 0, high)
        case {"Setting": {"BandpassFilter": {"Type": "gaussian", **widths}}}:
            high_pass_seconds = parse_positive_number(widths.get("HighPassWidth")) or math.inf
            low_pass_seconds = parse_positive_number(widths.get("LowPassWidth"))
            high = 1 / low_pass_seconds if low_pass_seconds else None
            temporal_filter = TemporalFilter(1 / high_pass_seconds, high)
    return {
        "motion": parse_positive_number(fields.get("FDMean")),
        "dummy_volume_count": int(parse_positive_number(fields.get("DummyScans")) or 0),
        "filter": temporal_filter,
    }


LAYOUT = Layout(
    "HALFpipe",
    r"_feature-[^/]*_(timeseries|matrix)\.tsv$",
    variant_pattern=r"feature-[a-z0-9]+|halfpipe",
    parse_sidecar=parse_sidecar,
)
