"""NIfTI and CIFTI: time series stored as images, and atlases."""

import gzip
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from fcdash.errors import InputError
from fcdash.io.cells import parse_repetition_time
from fcdash.io.limits import check_array_size
from fcdash.io.readers.arrays import parse_array
from fcdash.io.records import ParsedFile, Role
from fcdash.io.sources import Source

VOXEL_IMAGE_NAME = re.compile(r"(bold|boldref|mask|t[12]w|probseg|dtseries|dscalar|reho|alff)$")
ATLAS_NAME = re.compile(r"^(?!sub-).*(atlas|parcel)", re.IGNORECASE)
VOXEL_IMAGE = ParsedFile("ignored", note="a brain image, not the time series of regions")
NIFTI2_HEADER_BYTES = 540
CIFTI_INTENTS = range(3000, 3100)
PARCELLATED_INTENTS = (3003, 3004)  # pconn, ptseries


def read_nifti(source: Source, role: Role) -> Iterator[ParsedFile]:
    if VOXEL_IMAGE_NAME.search(source.stem.casefold()):
        yield VOXEL_IMAGE
        return
    import nibabel

    with source.open() as raw_file:
        file: Any = gzip.GzipFile(fileobj=raw_file) if source.suffix == ".nii.gz" else raw_file
        header_size = file.read(4)
        is_nifti2 = NIFTI2_HEADER_BYTES in map(int.from_bytes, (header_size, header_size[::-1]))
        file.seek(0)
        image: Any = (nibabel.Nifti2Image if is_nifti2 else nibabel.Nifti1Image).from_stream(file)
        shape = [length for length in image.shape if length > 1]
        intent = int(image.header["intent_code"]) if is_nifti2 else 0
        if intent in PARCELLATED_INTENTS:
            check_array_size(image.shape)
            file.seek(0)
            yield from _parse_cifti(nibabel.Cifti2Image.from_stream(file))
        elif intent in CIFTI_INTENTS:
            yield ParsedFile("ignored", note="a CIFTI file that is not parcellated time series")
        elif len(shape) == 2:
            check_array_size(image.shape)
            values = np.asarray(image.dataobj).reshape(shape)
            yield from parse_array(values, axis_order="time_rows", evidence="convention")
        elif role == "regions" or (len(shape) == 3 and ATLAS_NAME.search(source.stem)):
            check_array_size(image.shape)
            yield ParsedFile("regions", text=extract_atlas_regions(image))
        else:
            yield VOXEL_IMAGE


def _parse_cifti(image: Any) -> Iterator[ParsedFile]:
    row_axis, parcel_axis = image.header.get_axis(0), image.header.get_axis(1)
    is_timed = getattr(row_axis, "unit", "") == "SECOND"
    return parse_array(
        image.get_fdata(),
        columns=parcel_axis.name.tolist(),
        tr=parse_repetition_time(row_axis.step) if is_timed else None,
        axis_order="time_rows",
        evidence="structure",
    )


def extract_atlas_regions(image: Any) -> dict[str, list[str]]:
    """Return the labels of an atlas image in ascending order, with their centres of mass in mm."""
    volume = np.nan_to_num(np.asarray(image.dataobj).squeeze())
    if volume.ndim != 3 or not np.allclose(volume, volume.round(), atol=1e-3):
        raise InputError("an atlas must be one volume of integer labels")
    voxels = np.nonzero(volume.round())
    labels, indices = np.unique(volume[voxels].round().astype(int), return_inverse=True)
    centres = [np.bincount(indices, axis) / np.bincount(indices) for axis in voxels]
    coordinates = image.affine[:3, :3] @ np.array(centres) + image.affine[:3, 3:]
    return {"index": [str(label) for label in labels]} | {
        axis: [f"{value:.2f}" for value in values]
        for axis, values in zip("xyz", coordinates, strict=True)
    }
