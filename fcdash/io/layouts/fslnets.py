"""FSLNets and the HCP's netmats: https://fsl.fmrib.ox.ac.uk/fsl/docs/resting_state/fslnets.html

Each row is one subject's flattened matrix. netmats1 holds full and netmats2 partial correlations.
"""

import math
from collections.abc import Iterator

import numpy as np

from fcdash.io.layouts.base import Layout
from fcdash.io.limits import check_shape
from fcdash.io.readers.arrays import is_connectivity_matrix, to_float_array
from fcdash.io.readers.delimited import decode_text, parse_sheet
from fcdash.io.readers.grid import read_grid
from fcdash.io.readers.matlab import MatlabFile
from fcdash.io.readers.tables import read_text
from fcdash.io.records import ParsedFile
from fcdash.io.sources import Source
from fcdash.runtime.memory import check_available_memory

MIN_REGIONS = 3


def split_rows(parsed: ParsedFile) -> list[ParsedFile] | None:
    """Return a matrix per row, if every row is a flattened symmetric matrix."""
    values = parsed.values
    if parsed.kind != "series" or values is None:
        return None
    size = math.isqrt(values.shape[1])
    if size < MIN_REGIONS or size**2 != values.shape[1] or parsed.part:
        return None
    check_shape(size, size)
    matrices = values.reshape(-1, size, size)
    # Where only one edge is non-zero, or all are equal, symmetry proves nothing.
    if not all(len(np.unique(m)) > 3 and is_connectivity_matrix(m) for m in matrices):
        return None
    note = "each row is read as a flattened matrix"
    return [
        ParsedFile("matrix", matrix, part=f"row{number}", note=note)
        for number, matrix in enumerate(matrices, 1)
    ]


def read_netmats(source: Source) -> Iterator[ParsedFile]:
    """Read rows that may be longer than the limit on a scan's volumes."""
    check_available_memory(4 * source.size, "This file", "Split it into smaller files.")
    sheet = parse_sheet(decode_text(source.read()))
    is_numeric = sheet.parse_number(sheet.first_row[0]) is not None
    matrices = split_rows(read_grid(sheet, None, [])) if is_numeric else None
    yield from matrices or read_text(source, "series")


def parse_matlab(file: MatlabFile) -> list[ParsedFile]:
    names = [name for name in file.list_matrices() if name.casefold().startswith("netmat")]
    if len(names) != 1 or len(file.shapes[names[0]]) != 2:
        return []
    check_available_memory(16 * math.prod(file.shapes[names[0]]), "This array", "Split it.")
    return split_rows(ParsedFile("series", to_float_array(file.read(names[0])))) or []


LAYOUT = Layout(
    "FSLNets",
    r"netmats?\d*\.txt$",
    ignored_pattern=r"(^|/)mnet\d\.pconn\.nii$",  # the group mean
    variant_pattern=r"netmats\d",
    position_pattern=r"row(\d+)$",
    readers=((r"netmats?\d*\.txt$", read_netmats),),
    parse_matlab=parse_matlab,
    refine=split_rows,
)
