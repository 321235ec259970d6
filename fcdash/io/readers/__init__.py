"""One reader per file format: a function from a Source and its Role to ParsedFiles."""

import re
from collections.abc import Callable, Iterable

from fcdash.io.readers.images import VOXEL_IMAGE_NAME, read_nifti
from fcdash.io.readers.npy import read_numpy
from fcdash.io.readers.tables import read_excel, read_text
from fcdash.io.records import ParsedFile, Role
from fcdash.io.sources import Source, split_filename

type Reader = Callable[[Source, Role], Iterable[ParsedFile]]

READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".1d", ".dat", ".tab", ".asc"), read_text),
    **dict.fromkeys((".xlsx", ".xlsm"), read_excel),
    **dict.fromkeys((".npy", ".npz"), read_numpy),
    **dict.fromkeys((".nii", ".nii.gz"), read_nifti),
}
UNREAD_SUFFIX = re.compile(r"\.(html|svg|png|jpe?g|pdf|gii|h5|hdf5|brik|x5|mg[hz]|dcm|pklz|log)$")
MAX_IMAGE_BYTES = 200 << 20  # more than any parcellated series or atlas takes
IMAGE_HEADER_BYTES = 1 << 16


def count_required_bytes(name: str, size: int) -> int:
    """Return how many of a file's `size` bytes are read, so that only those are uploaded."""
    stem, suffix = split_filename(name.casefold())
    if UNREAD_SUFFIX.search(suffix):
        return 0
    is_image = READERS.get(suffix) is read_nifti
    if is_image and (VOXEL_IMAGE_NAME.search(stem) or size > MAX_IMAGE_BYTES):
        return min(size, IMAGE_HEADER_BYTES)
    return size
