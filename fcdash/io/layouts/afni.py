"""AFNI's 3dNetCorr: https://afni.nimh.nih.gov/pub/dist/doc/htmldoc/programs/3dNetCorr_sphx.html"""

import re
from collections.abc import Iterator
from dataclasses import replace

from fcdash.errors import InputError
from fcdash.io.layouts.base import Layout
from fcdash.io.readers.arrays import classify_array
from fcdash.io.readers.delimited import decode_text, parse_sheet
from fcdash.io.readers.grid import read_grid
from fcdash.io.records import ParsedFile
from fcdash.io.sources import Source
from fcdash.runtime.memory import check_available_memory

BLOCK_TITLE = re.compile(r"^#\s*(CC|FZ|PC|PCB)\s*$", re.MULTILINE)


def read_netts(source: Source) -> Iterator[ParsedFile]:
    """Read a row per region. With -ts_label, each row starts with the region's integer label."""
    sheet = parse_sheet(_read_text(source))
    parsed = read_grid(sheet, None, [])
    assert parsed.values is not None
    labels = [line.text.split(maxsplit=1)[0] for line in sheet.lines]
    if all(map(str.isdigit, labels)) and len(set(labels)) == len(labels):
        parsed = replace(
            parsed,
            values=parsed.values[:, 1:],
            rows=labels,
            axis_order="region_rows",
            evidence="structure",
        )
    yield classify_array(parsed)


def read_netcc(source: Source) -> Iterator[ParsedFile]:
    """Read the CC block, Pearson's r. Above it are the region names, if any, and labels."""
    header, *sections = BLOCK_TITLE.split(_read_text(source))
    blocks = dict(zip(sections[::2], sections[1::2], strict=True))
    label_rows = [line for line in header.splitlines() if line.strip() and line[0] != "#"]
    if "CC" not in blocks or not label_rows:
        raise InputError("it lacks the labels or the CC block of a .netcc file from 3dNetCorr")
    labels = [str(int(name)) if name.isdigit() else name for name in label_rows[0].split()]
    values = read_grid(parse_sheet(blocks["CC"]), None, []).values
    assert values is not None
    if values.shape != (len(labels), len(labels)):
        raise InputError(f"its CC block has the shape {values.shape} for {len(labels)} labels")
    yield classify_array(ParsedFile("series", values, labels, note="its CC block is read"))


def _read_text(source: Source) -> str:
    check_available_memory(4 * source.size, "This file", "Save one file per scan.")
    return decode_text(source.read())


LAYOUT = Layout(
    "AFNI",
    r"\.net(ts|cc)$",
    axis_order="region_rows",
    ignored_pattern=r"_indiv/[^/]*\.netts$",  # -ts_indiv repeats each row in a file of its own
    readers=((r"\.netts$", read_netts), (r"\.netcc$", read_netcc)),
)
