"""Permutations that respect the design, so that no family, person or site passes for a label.

Labels, families, people and sites are integer codes, one per scan, with -1 for unknown. A scan
without a label is not permuted, and one without a person or family is a block of its own.
"""

from enum import StrEnum

import numpy as np


class PermutationScheme(StrEnum):
    """How a label is permuted; each value completes "It was permuted ..."."""

    FREE = "freely between scans"
    ACROSS_SITES = "between people, across sites"
    WITH_SITE = "between whole sites, since site determines it"
    WITH_PERSON = "between people of the same site"
    WITHIN_PERSON = "within each person"
    WITH_FAMILY = "between families of the same site, and within those where it varies"
    NESTED = "between people or families of the same site and scan count, and within them"


def permute_codes(
    labels: np.ndarray, count: int, rng: np.random.Generator, **blocks: np.ndarray | None
) -> np.ndarray:
    """Return `count` x scans permutations of `labels`; see `permute_indices` for `blocks`."""
    labels = np.asarray(labels)
    return labels.take(permute_indices(labels, count, rng, **blocks))


def permute_indices(
    values: np.ndarray,
    count: int,
    rng: np.random.Generator,
    *,
    person: np.ndarray | None = None,
    site: np.ndarray | None = None,
    family: np.ndarray | None = None,
) -> np.ndarray:
    """Draw, for each permutation and scan, the scan from which it takes its value.

    Parameters
    ----------
    values : ndarray of shape (n_scans,)
        Integer codes, or floats with NaN for unknown.
    count : int
        The number of permutations.
    rng : Generator
    person, site, family : ndarray of shape (n_scans,), optional
        Exchangeability blocks (Winkler et al. 2015). People are nested in families.

    Returns
    -------
    ndarray of shape (count, n_scans)
        Indices repeat where one value moves to all scans of a person, family or site.
    """
    rows, codes, people, sites, families = _encode_design(values, person, site, family)
    identity = np.broadcast_to(np.arange(len(values)), (count, len(values)))
    if not len(rows):
        return identity
    scans, one_stratum = np.arange(len(rows)), np.zeros(len(rows), int)
    # A family seen at several sites belongs to a stratum of such families.
    site_strata = np.where(_varies_within(sites, families), sites.max() + 1, sites)
    scheme = select_permutation_scheme(values, person=person, site=site, family=family)
    match scheme:
        case PermutationScheme.FREE:
            blocks, strata = scans, one_stratum
        case PermutationScheme.WITH_SITE:
            blocks, strata = sites, one_stratum
        case _:
            # The block that moves is the largest within which the value is constant.
            in_person, in_family = _varies_within(codes, people), _varies_within(codes, families)
            levels = [in_person, in_family]
            blocks = np.select(levels, [scans, len(rows) + people], -1 - families)
            between = one_stratum if _is_same_partition(codes, sites) else site_strata
            strata = np.select(levels, [-1 - people, -1 - len(rows) - families], between)
    donors = _exchange_blocks(blocks, strata, count, rng)
    if scheme == PermutationScheme.NESTED:
        moved = _exchange_rows(families, people, site_strata, count, rng)
        donors = np.take_along_axis(donors, moved, axis=1)
    if len(rows) == len(values):
        return donors
    indices = identity.copy()
    indices[:, rows] = rows[donors]
    return indices


def select_permutation_scheme(
    values: np.ndarray,
    *,
    person: np.ndarray | None = None,
    site: np.ndarray | None = None,
    family: np.ndarray | None = None,
) -> PermutationScheme:
    """Return the scheme that `permute_indices` applies to these arguments.

    A label that partitions the scans exactly as site does is taken to be site (`ACROSS_SITES`).
    Under `WITHIN_PERSON`, people whose label never changes still exchange it with each other.
    """
    _, codes, people, sites, families = _encode_design(values, person, site, family)
    is_categorical = np.asarray(values).dtype.kind != "f"
    is_site = is_categorical and _is_same_partition(codes, sites)
    if is_categorical and _is_same_partition(codes, people):
        return PermutationScheme.FREE
    if not is_site and not _varies_within(codes, sites).any():
        return PermutationScheme.WITH_SITE
    if not is_categorical and _varies_within(codes, families).any():
        return PermutationScheme.NESTED
    if _varies_within(codes, people).any():
        return PermutationScheme.WITHIN_PERSON
    if is_site:
        return PermutationScheme.ACROSS_SITES
    has_relatives = _varies_within(people, families).any()
    return PermutationScheme.WITH_FAMILY if has_relatives else PermutationScheme.WITH_PERSON


def compute_permutation_p(observed: float, null: np.ndarray) -> float:
    """Return the share of `null` at or over `observed`, which counts as one of the draws."""
    return (1 + int((null >= observed - 1e-12).sum())) / (1 + len(null))


def _encode_design(
    values: np.ndarray,
    person: np.ndarray | None,
    site: np.ndarray | None,
    family: np.ndarray | None,
) -> tuple[np.ndarray, ...]:
    """Return the rows with a value, and their value, person, site and family codes from 0."""
    values = np.asarray(values)
    rows = np.flatnonzero(~np.isnan(values) if values.dtype.kind == "f" else values >= 0)
    people = -1 - np.arange(len(values))
    if person is not None:
        people = np.where(np.asarray(person) < 0, people, person)
    families = people
    if family is not None:
        families = np.where(np.asarray(family) < 0, people - people.max() - 1, family)
    sites = np.zeros(len(values), int) if site is None else np.asarray(site)
    columns = values, people, sites, families
    return rows, *(np.unique(column[rows], return_inverse=True)[1] for column in columns)


def _varies_within(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return, per scan, whether `codes` differ within its group."""
    first = np.unique(groups, return_index=True)[1]
    return np.bincount(groups, codes != codes[first][groups])[groups] > 0


def _is_same_partition(first: np.ndarray, second: np.ndarray) -> bool:
    return not (_varies_within(first, second).any() or _varies_within(second, first).any())


def _exchange_blocks(
    blocks: np.ndarray, strata: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Permute whole blocks within strata, giving each scan the first scan of its donor block."""
    _, first, block = np.unique(blocks, return_index=True, return_inverse=True)
    stratum = np.unique(strata[first], return_inverse=True)[1]
    # Sorting keys of (stratum, random bits, scan index) is several times quicker than argsort.
    bit_count = len(blocks).bit_length()
    index_mask = 2**bit_count - 1
    keys = rng.integers(2**64, size=(count, len(first)), dtype=np.uint64)
    keys >>= bit_count + 1
    keys = keys.view(np.int64)
    keys &= ~index_mask
    keys |= (stratum << 63 - bit_count) | first
    keys.sort(axis=1)
    keys &= index_mask
    return keys.take(np.argsort(stratum, kind="stable").argsort()[block], axis=1)


def _exchange_rows(
    blocks: np.ndarray, people: np.ndarray, strata: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Permute blocks of equal size within strata, matching their scans one to one."""
    order = np.lexsort((people, blocks))
    sizes = np.bincount(blocks)
    starts = sizes.cumsum() - sizes
    ranks = order.argsort() - starts[blocks]
    donors = _exchange_blocks(blocks, strata * (sizes.max() + 1) + sizes[blocks], count, rng)
    return order[starts[blocks[donors]] + ranks]
