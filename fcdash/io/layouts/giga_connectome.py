"""giga_connectome: https://giga-connectome.readthedocs.io/en/stable/outputs.html"""

from typing import Any

from fcdash.io.cells import parse_positive_number, parse_repetition_time
from fcdash.io.layouts.base import Layout


def parse_sidecar(fields: dict[str, Any]) -> dict[str, Any]:
    if "MeanFramewiseDisplacement" not in fields:
        return {}
    frequency = parse_positive_number(fields.get("SamplingFrequency"))
    note = ""
    if parse_positive_number(fields.get("NumberOfVolumesDiscardedByMotionScrubbing")):
        note = "volumes were scrubbed at unknown times, so the remaining ones count as consecutive"
    return {
        "tr": parse_repetition_time(1 / frequency) if frequency else None,
        "motion": parse_positive_number(fields["MeanFramewiseDisplacement"]),
        "note": note,
    }


LAYOUT = Layout(
    "giga_connectome",
    r"desc-denoise(?!d)[^/]*_(timeseries|relmat)\.tsv$",
    variant_pattern=r"desc-denoise[a-z0-9+]+(\.\d[a-z0-9+]*)?",  # such as scrubbing.2+gsr
    parse_sidecar=parse_sidecar,
)
