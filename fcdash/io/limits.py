"""The configured limits on a scan and a study, checked before the data are read."""

import math

from fcdash.errors import InputError
from fcdash.runtime.memory import check_available_memory
from fcdash.runtime.settings import Settings, get_settings


def check_scan_size(volume_count: int, region_count: int, settings: Settings) -> None:
    for axis, count, limit in (
        ("regions", region_count, settings.max_regions),
        ("volumes", volume_count, settings.max_volumes),
    ):
        if count > limit:
            raise InputError(
                f"it has more than the limit of {limit:,} {axis} "
                f"(FCDASH_MAX_{axis.upper()} sets it)"
            )


def check_shape(row_count: int, column_count: int) -> None:
    """Raise InputError if the shape is too large for a scan in either orientation."""
    settings = get_settings()
    shorter, longer = sorted((row_count, column_count))
    check_scan_size(longer if longer > settings.max_regions else 0, shorter, settings)


def check_array_size(shape: tuple[int, ...]) -> None:
    """Raise InputError if an array of this shape exceeds a scan's limits or the free memory."""
    lengths = [length for length in shape if length > 1]
    if len(lengths) == 2:
        check_shape(*lengths)
    check_available_memory(16 * math.prod(shape), "This array", "Save one file per scan.")


def check_scan_count(scan_count: int) -> None:
    if scan_count > (limit := get_settings().max_scans):
        raise InputError(
            f"There are more scans than the limit of {limit:,} in a study. Import fewer, or raise "
            "FCDASH_MAX_SCANS."
        )


def check_import_size(byte_count: int) -> None:
    if byte_count > (limit_gb := get_settings().max_unpacked_gb) * 1e9:
        raise InputError(
            f"These files take {byte_count / 1e9:.3g} GB, over the limit of {limit_gb:g} GB "
            "unpacked. Import fewer, or raise FCDASH_MAX_UNPACKED_GB."
        )
