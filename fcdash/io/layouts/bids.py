"""BIDS derivatives in general: https://bids-specification.readthedocs.io/"""

from collections.abc import Iterable
from typing import Any

from fcdash.io.cells import parse_repetition_time
from fcdash.io.layouts.base import Layout
from fcdash.io.readers.tables import read_text
from fcdash.io.records import ParsedFile
from fcdash.io.sources import Source

# Tables that add columns to the participants table for a session or a single scan.
DETAIL_TABLE = r"(^|/)(sub-[^/]*_(sessions|scans)|sessions)\.tsv$"


def read_detail_table(source: Source) -> Iterable[ParsedFile]:
    return read_text(source, "participants")


def parse_sidecar(fields: dict[str, Any]) -> dict[str, Any]:
    value = fields.get("RepetitionTime")
    tr = parse_repetition_time(value)
    note = f"RepetitionTime {value!r} is not a duration of 0.02 to 30 s, and is not used"
    return {"tr": tr, "note": note if value and not tr else ""}


LAYOUT = Layout(
    "BIDS",
    r"sub-[^/]*_(timeseries|relmat)\.tsv$",
    ignored_pattern=r"_(events|physio|stim)\.(tsv|tsv\.gz|json)$",
    variant_pattern=r"(atlas|seg|desc|space|scale|stat|meas|denoise|hemi|echo)-[a-z0-9]+",
    readers=((DETAIL_TABLE, read_detail_table),),
    parse_sidecar=parse_sidecar,
)
