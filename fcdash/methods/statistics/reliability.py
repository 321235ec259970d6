"""Test-retest reliability: intraclass correlations, identification and discriminability.

`person`, `scanner` and `rater` are integer codes from 0, one per scan.
"""

from dataclasses import dataclass

import numpy as np

from fcdash.methods.clustering.distances import split_row_blocks


@dataclass(frozen=True)
class Score:
    value: float
    chance: float  # expected value if the scans of each scanner were exchangeable between people


@dataclass(frozen=True)
class Identification:
    score: Score
    queries: np.ndarray  # indices of the scans of people with repeated scans
    nearest: np.ndarray  # index of each query's most correlated other scan


def encode_combinations(*codes: np.ndarray) -> np.ndarray:
    """Number the combinations of several code arrays, each of shape (n_scans,), from 0."""
    return np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()


def compute_icc(ratings: np.ndarray) -> float:
    """Compute Shrout and Fleiss's ICC(3,1).

    Parameters
    ----------
    ratings : ndarray of shape (n_raters, n_targets)

    Returns
    -------
    float
        NaN if every rater is constant.
    """
    if not np.ptp(ratings, axis=1).any():
        return np.nan
    n_raters = len(ratings)
    centred = ratings - ratings.mean(axis=1, keepdims=True)
    target_squares = n_raters * np.square(centred.mean(axis=0)).sum()
    return float((n_raters * target_squares / np.vdot(centred, centred) - 1) / (n_raters - 1))


def compute_feature_iccs(
    features: np.ndarray, person: np.ndarray, rater: np.ndarray | None = None
) -> np.ndarray:
    """Compute each feature's ICC with people as targets: ICC(3,1) with `rater`, else ICC(1,1).

    Mean squares are adjusted for raters (Henderson's third method), so the design may be
    incomplete.

    Parameters
    ----------
    features : ndarray of shape (n_scans, n_features)
    person, rater : ndarray of shape (n_scans,)

    Returns
    -------
    ndarray of shape (n_features,)
        NaN for a constant feature, and for all features if no degrees of freedom remain.
    """
    from scipy.sparse import csr_array

    n_scans = len(person)
    rater = np.zeros(n_scans, np.intp) if rater is None else rater
    person_indicators, rater_indicators = (
        csr_array((np.ones(n_scans), (codes, np.arange(n_scans)))) for codes in (person, rater)
    )
    person_counts, rater_counts = np.bincount(person)[:, None], np.bincount(rater)[:, None]
    cell_counts = (person_indicators @ rater_indicators.T).toarray()

    # Rater effects within people, in the eigenbasis of their information matrix.
    fractions = cell_counts / person_counts
    eigenvalues, axes = np.linalg.eigh(np.diag(rater_counts[:, 0]) - cell_counts.T @ fractions)
    is_estimable = eigenvalues > 1e-8
    rank = len(person_counts) + is_estimable.sum()
    person_df, error_df = rank - len(rater_counts), n_scans - rank
    iccs = np.full(features.shape[1], np.nan)
    if min(person_df, error_df) < 1:
        return iccs
    effective_raters = (n_scans - (cell_counts**2 / rater_counts.T).sum()) / person_df

    for columns in split_row_blocks(*features.T.shape):
        shifted = features[:, columns] - features[0, columns]  # exactly 0 for a constant feature
        centred = shifted - shifted.mean(axis=0)
        person_sums, rater_sums = person_indicators @ centred, rater_indicators @ centred
        total_squares = np.einsum("sf,sf->f", centred, centred)
        rater_effects = axes[:, is_estimable].T @ (rater_sums - fractions.T @ person_sums)
        error_squares = total_squares - 1 / person_counts[:, 0] @ person_sums**2
        error_squares = (error_squares - 1 / eigenvalues[is_estimable] @ rater_effects**2).clip(0)
        person_squares = total_squares - 1 / rater_counts[:, 0] @ rater_sums**2 - error_squares
        varies = person_squares + error_squares > 1e-12 * total_squares
        msr, mse = person_squares / person_df, error_squares / error_df
        np.divide(msr - mse, msr + (effective_raters - 1) * mse, out=iccs[columns], where=varies)
    return iccs


def identify_people(
    features: np.ndarray, distances: np.ndarray, person: np.ndarray, scanner: np.ndarray
) -> Identification:
    """Match each scan of a person with repeated scans to its most correlated other scan.

    Parameters
    ----------
    features : ndarray of shape (n_scans, n_features)
    distances : ndarray of shape (n_scans, n_scans)
        Euclidean, between the rows of `features`. The correlations follow from them.
    person, scanner : ndarray of shape (n_scans,)

    Returns
    -------
    Identification
        The score is the fraction of matches that belong to the same person.
    """
    means = features.mean(axis=1)
    variances = np.hstack(
        [features[rows].var(axis=1) for rows in split_row_blocks(*features.shape)]
    )
    scales = np.sqrt(np.where(variances > 0, variances, np.inf))

    def find_nearest(rows: np.ndarray) -> np.ndarray:
        # Twice the covariance; a query's own variance does not change the ranking of its matches.
        scores = np.square(means[rows, None] - means) - distances[rows] ** 2 / features.shape[1]
        scores += variances[rows, None] + variances
        scores /= scales
        scores[np.arange(len(rows)), rows] = -np.inf
        return scores.argmax(axis=1)

    queries = _find_repeated_scans(person)
    blocks = split_row_blocks(len(queries), len(person))
    nearest = np.concatenate([find_nearest(queries[block]) for block in blocks])

    scan_counts = np.zeros((person.max() + 1, scanner.max() + 1))
    np.add.at(scan_counts, (person, scanner), 1)
    match_scanner = scanner[nearest]
    includes_query = match_scanner == scanner[queries]
    n_correct_candidates = scan_counts[person[queries], match_scanner] - includes_query
    n_candidates = scan_counts.sum(axis=0)[match_scanner] - includes_query
    accuracy = np.mean(person[nearest] == person[queries])
    chance = np.mean(n_correct_candidates / n_candidates)
    return Identification(Score(accuracy, chance), queries, nearest)


def compute_discriminability(
    distances: np.ndarray, person: np.ndarray, scanner: np.ndarray
) -> Score:
    """Compute the probability that a within-person distance is below a between-person distance.

    Parameters
    ----------
    distances : ndarray of shape (n_scans, n_scans)
    person, scanner : ndarray of shape (n_scans,)

    Returns
    -------
    Score
        Ties count as one half.
    """
    n_closer = n_expected = n_comparisons = 0.0
    for scan in _find_repeated_scans(person):
        others = distances[scan].argsort()
        others = others[others != scan]
        is_same_person, scanners = person[others] == person[scan], scanner[others]
        is_new = np.diff(distances[scan, others], prepend=-1, append=np.inf) > 0  # else tied
        n_nearer = np.cumulative_sum(~is_same_person, include_initial=True)[is_new]
        n_remaining = n_nearer[-1] - n_nearer
        n_farther = ((n_remaining[:-1] + n_remaining[1:]) / 2)[is_new[:-1].cumsum() - 1]
        scanner_means = np.bincount(scanners, n_farther) / np.bincount(scanners).clip(1)
        n_closer += n_farther[is_same_person].sum()
        n_expected += scanner_means[scanners[is_same_person]].sum()
        n_comparisons += is_same_person.sum() * (~is_same_person).sum()
    return Score(n_closer / n_comparisons, n_expected / n_comparisons)


def compute_person_over_scanner(
    distances: np.ndarray, person: np.ndarray, scanner: np.ndarray
) -> np.ndarray:
    """Compare same-person, other-scanner distances with other-person, same-scanner distances.

    Parameters
    ----------
    distances : ndarray of shape (n_scans, n_scans)
    person, scanner : ndarray of shape (n_scans,)

    Returns
    -------
    ndarray of shape (n_travelling_people,)
        The fraction of comparisons in which the same-person distance is smaller, for each person
        who was scanned on several scanners and shares one of them with another person.
    """
    n_closer, n_comparisons = np.zeros((2, person.max() + 1))
    for scan in _find_repeated_scans(person):
        is_same_person, is_same_scanner = person == person[scan], scanner == scanner[scan]
        within_person = distances[scan, is_same_person & ~is_same_scanner]
        within_scanner = distances[scan, is_same_scanner & ~is_same_person]
        n_closer[person[scan]] += _count_greater(within_scanner, within_person).sum()
        n_comparisons[person[scan]] += len(within_person) * len(within_scanner)
    return n_closer[n_comparisons > 0] / n_comparisons[n_comparisons > 0]


def _find_repeated_scans(person: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(person)[person] > 1)


def _count_greater(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Count the `values` above each threshold; ties count as one half."""
    values = np.sort(values)
    rank_sums = values.searchsorted(thresholds, "left") + values.searchsorted(thresholds, "right")
    return len(values) - rank_sums / 2
