"""Tests of the participants columns against clusters and against principal components."""

from collections.abc import Collection, Iterator, Sequence
from itertools import batched

import numpy as np
import pandas as pd

from fcdash.features.sample import Sample
from fcdash.features.variables import MAX_GROUPS, Variable, get_variable
from fcdash.methods.clustering.distances import compute_principal_components
from fcdash.methods.statistics.corrections import ALPHA, correct_fdr
from fcdash.methods.statistics.linear_model import encode_one_hot
from fcdash.methods.statistics.outcomes import (
    compare_models,
    compute_centred_basis,
    compute_pillai_traces,
)
from fcdash.methods.statistics.permutations import compute_permutation_p
from fcdash.runtime.progress import track_progress
from fcdash.study.model import Study

MAX_COMPARED_COMPONENTS = 10  # predictors in the model that the clusters are compared with
MIN_OUTCOME_SCANS = 10
MIN_IDENTIFIER_SCANS = 50  # with this many whole numbers, all distinct, a column is an identifier
SCREENING_PERMUTATIONS = 499
MAX_SCREENING_P = 0.02  # a lower p is estimated again, with enough permutations to survive FDR
PERMUTATIONS_PER_TEST = 100
MAX_PERMUTATIONS = 49_999
BATCH_CELLS = 2**20  # permuted values drawn at once
MIN_LENGTH_FRACTION = 0.05  # of the within-site variance of the volume count


def list_outcome_columns(study: Study, excluded: Collection[str] = ()) -> list[str]:
    """List the participants columns other than identifiers, saved clusters and `excluded`."""
    roles = study.roles
    skipped = {*excluded, roles.person, roles.family, *study.options.derived_columns}
    columns = []
    for column in study.scans.columns:
        variable = get_variable(study, column, study.scans.index)
        if column not in skipped and variable.n_levels > 1 and not _is_identifier(variable):
            columns.append(column)
    return columns


def _is_identifier(variable: Variable) -> bool:
    is_known = variable.codes >= 0
    if variable.values is None or not variable.is_continuous:
        return bool(variable.n_levels > min(MAX_GROUPS, is_known.sum() / 2))
    is_unique = variable.n_levels == is_known.sum() >= MIN_IDENTIFIER_SCANS
    return bool(is_unique and not (variable.values[is_known] % 1).any())


def compare_outcomes(
    study: Study,
    sample: Sample,
    labels: np.ndarray,
    points: np.ndarray,
    excluded_columns: Collection[str],
    seed: int,
) -> pd.DataFrame:
    """Test each outcome between the clusters `labels`, and against the components of `points`.

    Returns a row per testable outcome, sorted by p; p is NaN where scan length explains it.
    """
    columns, rows = list_outcome_columns(study, excluded_columns), {}
    scores = compute_principal_components(points, MAX_COMPARED_COMPONENTS)
    for variable, is_tested, outcome in _iterate_outcomes(study, sample, columns, labels >= 0):
        basis = compute_centred_basis(encode_one_hot(labels[is_tested]))
        if not 0 < basis.shape[1] < len(outcome) - 1:
            continue
        tested = sample.take(is_tested)
        [trace], [chance], [p] = _permute_outcome(tested, outcome, [basis], len(columns), seed)
        if _is_explained_by_length(tested, outcome, basis, scores[is_tested], seed):
            p = np.nan
        maximum = 1 if variable.is_continuous else min(basis.shape[1], outcome.max())
        components = compute_centred_basis(scores[is_tested, : len(outcome) // 5])
        comparison = compare_models(outcome, (basis, components), tested.units)
        better_model = "clusters" if comparison.r2[0] > comparison.r2[1] else "components"
        is_clear = comparison.p <= ALPHA and max(comparison.r2) > 0
        rows[variable.column] = {
            "n_scans": len(outcome),
            "statistic": "η² of ranks" if variable.is_continuous else "Cramér's V²",
            "effect_size": trace / maximum,
            "chance": chance / maximum,
            "p": p,
            "q": np.nan,
            "r2_clusters": comparison.r2[0],
            "r2_components": comparison.r2[1],
            "better_model": better_model if is_clear else "neither",
        }
    return _correct_and_sort(pd.DataFrame.from_dict(rows, "index").rename_axis("outcome"))


def _is_explained_by_length(
    sample: Sample, outcome: np.ndarray, basis: np.ndarray, points: np.ndarray, seed: int
) -> bool:
    """Return whether the clusters and `outcome` share scan length, and no component's mean.

    Shorter scans are noisier, so they form clusters without differing in any mean. Differences
    between sites do not count, since outcomes are permuted within sites.
    """
    length = sample.confounds.get("volume_count")
    if length is None or length.values is None:
        return False
    counts = pd.Series(length.values)
    sites = sample.site.codes if sample.site else np.zeros(len(counts))
    residuals = (counts - counts.groupby(sites).transform("mean")).fillna(0).to_numpy()
    if np.ptp(residuals) < 0.5:
        return False
    by_cluster = compute_pillai_traces(residuals[None], [basis]).item()
    by_outcome = compute_pillai_traces(outcome[None], [compute_centred_basis(residuals[:, None])])
    if min(by_cluster, by_outcome.item()) < MIN_LENGTH_FRACTION:
        return False
    bases = [compute_centred_basis(scores[:, None]) for scores in points.T if np.ptp(scores)]
    p = _permute_outcome(sample, outcome, bases, len(bases), seed)[2]
    return bool(p.min() * len(bases) > ALPHA)


def correlate_outcomes(
    study: Study, sample: Sample, scores: np.ndarray, excluded_columns: Collection[str], seed: int
) -> pd.DataFrame:
    """Test each outcome against each column of `scores`; return a row per pair, sorted by p."""
    from scipy.stats import rankdata

    columns, tables = list_outcome_columns(study, excluded_columns), []
    test_count, mask = len(columns) * scores.shape[1], np.ones(len(scores), bool)
    for variable, is_tested, outcome in _iterate_outcomes(study, sample, columns, mask):
        ranks = rankdata(scores[is_tested], axis=0)
        if not np.ptp(ranks, axis=0).all():
            continue
        bases = [compute_centred_basis(column[:, None]) for column in ranks.T]
        traces, _, p = _permute_outcome(sample.take(is_tested), outcome, bases, test_count, seed)
        signs = np.sign((outcome - outcome.mean()) @ ranks) if variable.is_continuous else 1
        table = {
            "outcome": variable.column,
            "component": np.arange(1, len(bases) + 1),
            "n_scans": len(outcome),
            "statistic": "Spearman's r" if variable.is_continuous else "η of ranks",
            "effect_size": signs * np.sqrt(traces),
            "p": p,
        }
        tables.append(pd.DataFrame(table))
    return _correct_and_sort(pd.concat(tables or [pd.DataFrame()])).reset_index(drop=True)


def _iterate_outcomes(
    study: Study, sample: Sample, columns: Sequence[str], mask: np.ndarray
) -> Iterator[tuple[Variable, np.ndarray, np.ndarray]]:
    """Yield each column that varies within `mask`, the mask of its values, and ranks or codes."""
    for column in track_progress(columns, "Testing outcomes", len(columns)):
        variable = get_variable(study, column, sample.scans)
        is_tested = mask & (variable.codes >= 0)
        _, codes, counts = np.unique(
            variable.codes[is_tested], return_inverse=True, return_counts=True
        )
        if len(counts) > 1 and len(codes) >= MIN_OUTCOME_SCANS:
            ranks = (counts.cumsum() - counts / 2)[codes]
            yield variable, is_tested, ranks if variable.is_continuous else codes


def _permute_outcome(
    sample: Sample, outcome: np.ndarray, bases: list[np.ndarray], test_count: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, per basis, Pillai's trace, its mean under permutation, and its p."""
    rng = np.random.default_rng(seed)
    [observed] = compute_pillai_traces(outcome[None], bases)
    null = np.empty((0, len(bases)))
    full_count = min(max(PERMUTATIONS_PER_TEST * test_count - 1, 999), MAX_PERMUTATIONS)
    for count in SCREENING_PERMUTATIONS, full_count:
        blocks = batched(range(len(null), count), max(1, BATCH_CELLS // len(outcome)), strict=False)
        batches = (sample.permute(outcome, len(block), rng) for block in blocks)
        null = np.vstack([null, *(compute_pillai_traces(batch, bases) for batch in batches)])
        p = np.array(list(map(compute_permutation_p, observed, null.T, strict=True)))
        if p.min() > MAX_SCREENING_P:
            break
    return observed, null.mean(axis=0), p


def _correct_and_sort(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        return table
    table["q"] = correct_fdr(table["p"].to_numpy())
    order = np.lexsort((-table["effect_size"].abs(), table["p"]))
    return table.iloc[order]
