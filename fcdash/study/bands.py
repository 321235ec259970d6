"""Each scan's pass band and temporal filters, in cycles per volume."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fcdash.errors import Keyword, ParameterError
from fcdash.formatting import format_list
from fcdash.io.records import Scan, TemporalFilter
from fcdash.methods.connectivity.band import FULL_BAND, Butterworth, fit_butterworth
from fcdash.study.cleaning import ScanMetadata
from fcdash.study.denoising import FILTER_ORDER
from fcdash.study.inputs import map_files
from fcdash.study.options import Options
from fcdash.study.store import StorageError, Store

MIN_SUBGROUP_SIZE = 3  # fewer scans that seem filtered otherwise are errors of detection
MAX_FITTED_SCANS = 12  # per group
MAX_FITTED_GROUPS = 40


class PassBand(NamedTuple):
    band: tuple[float, float]
    filters: tuple[Butterworth, ...] = ()


def assign_pass_bands(
    store: Store,
    scans: Mapping[str, Scan],
    metadata: Mapping[str, ScanMetadata],
    sites: Mapping[str, str],
    options: Options,
) -> dict[str, PassBand]:
    """Return the `band` option, or else the band that the scans of one site and TR share.

    The filters are those of the sidecar and of the cleaning options. Without either they are
    fitted to the spectra.
    """
    if options.band:
        selected = _convert_band(scans, options.band)
        return {
            n: PassBand(selected[n], _list_filters(scan, options)[0]) for n, scan in scans.items()
        }
    groups = _group_scans(scans, metadata, sites)

    def find_pass_band(rank: int) -> PassBand:
        names = groups[rank]
        # "lower" picks a band that a scan has, not a point between a filtered and a full one.
        detected = np.quantile([metadata[name].band for name in names], 0.5, axis=0, method="lower")
        filters, bands = _list_filters(scans[names[0]], options)
        if not bands and scans[names[0]].record.kind == "series" and rank < MAX_FITTED_GROUPS:
            filters = _fit_filters(store, names, metadata)
            bands = [(fitted.low, fitted.high) for fitted in filters]
        if filters and filters[0].high < 0.5 and not (options.high_pass or options.low_pass):
            # Detection stops short of this filter's edges. A cleaning filter, in contrast, may
            # follow an undeclared one with a narrower band.
            detected = np.array(FULL_BAND)
        lows, highs = zip(detected.tolist(), *bands, strict=True)
        # A declared band overrides a detected one that contradicts it.
        band = (max(lows), min(highs)) if max(lows) < min(highs) or not bands else bands[-1]
        return PassBand(band, filters)

    sizes = [scans[names[0]].byte_count for names in groups]
    pass_bands = map_files(find_pass_band, range(len(groups)), "Fitting filters", sizes)
    return {name: band for names, band in zip(groups, pass_bands, strict=True) for name in names}


def _group_scans(
    scans: Mapping[str, Scan], metadata: Mapping[str, ScanMetadata], sites: Mapping[str, str]
) -> list[list[str]]:
    """Return the groups of scans that were filtered alike, the largest first."""
    protocols = {
        name: (sites.get(name), scan.filter, scan.tr, None if scan.tr else metadata[name].n_volumes)
        for name, scan in scans.items()
    }
    is_filtered = {name: metadata[name].band != FULL_BAND for name in scans}
    counts = Counter((protocols[name], is_filtered[name]) for name in scans)
    groups = defaultdict(list)
    for name, protocol in protocols.items():
        # Without a site column, a filtered site shows only in its spectra.
        is_mixed = min(counts[protocol, True], counts[protocol, False]) >= MIN_SUBGROUP_SIZE
        groups[protocol, is_mixed and is_filtered[name]].append(name)
    return sorted(groups.values(), key=len, reverse=True)


def _list_filters(
    scan: Scan, options: Options
) -> tuple[tuple[Butterworth, ...], list[tuple[float, float]]]:
    """Return the declared Butterworth filters, and the pass band of every declared filter."""
    if not scan.tr or scan.record.kind != "series":
        return (), []
    declared = [scan.filter] if scan.filter else []
    if options.high_pass or options.low_pass:
        declared.append(TemporalFilter(options.high_pass or 0, options.low_pass, FILTER_ORDER))
    filters, bands = [], []
    for low_hz, high_hz, order in declared:
        low, high = low_hz * scan.tr, min((high_hz or np.inf) * scan.tr, 0.5)
        if low < high:
            bands.append((low, high))
            filters += [Butterworth(low, high, order)] if order else []
    return tuple(filters), bands


def _fit_filters(
    store: Store, names: list[str], metadata: Mapping[str, ScanMetadata]
) -> tuple[Butterworth, ...]:
    sample = []
    for name in sorted(names, key=lambda name: metadata[name].n_censored)[:MAX_FITTED_SCANS]:
        with suppress(StorageError):  # the study must open, so that the file can be added again
            values = store.read_array(metadata[name].values, name, copy=False)
            values = values.T if metadata[name].transposed else values
            missing = metadata[name].missing
            sample.append(np.delete(values, missing, axis=1) if missing else values)
    return (fitted,) if (fitted := fit_butterworth(sample)) else ()


def _convert_band(
    scans: Mapping[str, Scan], band_hz: tuple[float, float]
) -> dict[str, tuple[float, float]]:
    low, high = band_hz
    bands = {n: (low * scan.tr, min(high * scan.tr, 0.5)) for n, scan in scans.items() if scan.tr}
    if unknown := [name for name in scans if name not in bands]:
        reason = (
            t"a band in Hz needs the repetition time, which is unknown for "
            t"{format_list(unknown, 3)}. Set {Keyword('tr')}."
        )
        raise ParameterError("band", band_hz, reason)
    if any(low >= high for low, high in bands.values()):
        raise ParameterError("band", band_hz, "it starts above the scans' Nyquist frequency.")
    return bands
