"""Each scan's state metrics, and the tests of their differences between groups."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fcdash.analyses.group_effect import GroupEffect, fit_group_effect
from fcdash.features.sample import Sample
from fcdash.features.states.metrics import SHORT_SCAN_REASON
from fcdash.features.variables import Variable
from fcdash.methods.connectivity.segments import select_volume_count
from fcdash.methods.states.sequences import count_dynamics, find_steps, take_steps
from fcdash.methods.statistics.corrections import correct_fdr
from fcdash.methods.statistics.linear_model import TooFewScansError

TRANSITION_RATE = "transitions per 100 windows"
# Counts depend on scan length, and self-transition probabilities duplicate dwell time.
TESTED_METRICS = rf"^({TRANSITION_RATE}|share|dwell|from (\d+) to (?!\2$))"
EFFECTS = "^(mean .*|spearman_r)$"  # the columns that describe a metric's relation to the label
MIN_NONZERO_SCANS = 10  # with fewer, the F test is anticonservative
MIN_RARE_STATE_SCANS = 3  # a rarer state's share is not tested even by permutation
N_PERMUTATIONS = 4999


@dataclass(frozen=True)
class GroupComparison:
    sample: Sample  # the labelled scans
    table: pd.DataFrame  # a row per metric; NaN where it could not be tested
    model: GroupEffect | None  # the model on all labelled scans; None if they are too few
    fdr: float = 0.05
    equal_counts: list[int] = field(default_factory=list)  # the steps that scans were cut to
    n_permuted: int = 0  # the rare states whose share was also tested by permutation

    @property
    def label(self) -> Variable:
        assert self.sample.label is not None
        return self.sample.label

    @property
    def covariates(self) -> list[str]:
        return self.model.covariates if self.model else []

    @property
    def n_tested(self) -> int:
        return int(self.table["p"].count())

    @property
    def significant(self) -> pd.Index:
        return self.table.index[self.table["q"] <= self.fdr]

    @property
    def beyond_surrogates(self) -> pd.Index:
        """The significant metrics in which the groups differ more than their surrogates do."""
        return self.table.index[(self.table[["q", "excess_q"]] <= self.fdr).all(axis=1)]


def build_metrics_table(sequences: np.ndarray, k: int, scans: pd.Index) -> pd.DataFrame:
    dynamics, states = count_dynamics(sequences, k), range(1, k + 1)
    columns = {
        "windows": dynamics.window_counts.sum(axis=1),
        "transitions": dynamics.transitions,
        TRANSITION_RATE: dynamics.transition_rate,
    }
    for name, values in (("share", dynamics.share), ("dwell", dynamics.dwell)):
        columns |= {f"{name} {state}": values[:, state - 1] for state in states}
    matrix = dynamics.transition_matrix
    for source in states:
        columns |= {f"from {source} to {to}": matrix[:, source - 1, to - 1] for to in states}
    return pd.DataFrame(columns, scans)


def compare_groups(
    sample: Sample, sequences: np.ndarray, surrogate_sequences: np.ndarray, k: int
) -> GroupComparison:
    """Test the metrics, their surrogates, and each scan's excess over its own surrogate.

    Significance in the scans but not in the surrogates is common without any switching, so only
    the test of the excess is evidence of a difference in dynamics.
    """
    step_counts = find_steps(sequences).sum(axis=1)
    # The metrics' distributions depend on length, so scans that are compared get equal lengths.
    adjusts_site = sample.site is not None and sample.site.column in sample.covariate_names
    strata = sample.site_codes if adjusts_site else np.zeros(len(sequences))
    by_stratum = pd.Series(step_counts).groupby(strata)
    counts = by_stratum.transform(lambda values: select_volume_count(values.to_numpy())).to_numpy()
    rows = step_counts >= counts
    sample = replace(sample.exclude(~rows, SHORT_SCAN_REASON), removes_site=adjusts_site)
    metrics, surrogate_metrics = (
        build_metrics_table(take_steps(states[rows], counts[rows]), k, sample.scans)
        for states in (sequences, surrogate_sequences)
    )
    observed, surrogate, excess = (
        compare_metrics(sample, table)
        for table in (metrics, surrogate_metrics, metrics - surrogate_metrics)
    )
    effects, excess_effects = (tests.table.filter(regex=EFFECTS) for tests in (observed, excess))
    centred = effects if observed.label.is_continuous else effects.sub(effects.mean(axis=1), axis=0)
    has_same_direction = (centred * excess_effects).sum(axis=1) > 0
    table = observed.table.assign(
        surrogate_q=surrogate.table["q"], excess_q=excess.table["q"].where(has_same_direction)
    )
    table = table[list(dict.fromkeys([*effects, "q", "surrogate_q", "excess_q", *table]))]
    return replace(
        observed,
        table=table.sort_values("p", kind="stable"),
        equal_counts=np.unique(counts).tolist() if (step_counts > counts).any() else [],
    )


def compare_metrics(sample: Sample, metrics: pd.DataFrame) -> GroupComparison:
    """Test each metric on the scans of `sample` that have it, under one FDR correction.

    The tests use ranks, because dwell times are skewed and most transitions are rare: on raw
    values, a random label with unequal groups gave a discovery in 12% of runs.
    """
    label, metrics = sample.label, metrics.filter(regex=TESTED_METRICS)
    assert label is not None
    ranks = metrics.rank().to_numpy()
    ranked_sample = replace(sample, covariates=tuple(map(_rank_covariate, sample.covariates)))

    def fit_model(rows: np.ndarray, columns: np.ndarray) -> GroupEffect | None:
        try:
            return fit_group_effect(ranks[np.ix_(rows, columns)], ranked_sample.take(rows))
        except TooFewScansError:
            return None

    is_observed = ~np.isnan(ranks)
    nonzero_counts = (is_observed & (metrics.to_numpy() != 0)).sum(axis=0)
    is_rare = nonzero_counts < MIN_NONZERO_SCANS
    is_rare_share = is_rare & metrics.columns.str.startswith("share")
    is_rare_share &= nonzero_counts >= MIN_RARE_STATE_SCANS
    testable = np.flatnonzero(~is_rare | is_rare_share)
    statistics = np.full((ranks.shape[1], 4), np.nan)
    for rows in np.unique(is_observed[:, testable].T, axis=0):
        columns = testable[(rows == is_observed[:, testable].T).all(axis=1)]
        model = fit_model(rows, columns) if np.ptp(label.codes[rows]) else None
        if model and (test := model.contrast):
            statistics[columns, :3] = np.column_stack([test.effect, test.f, test.p])
    if is_rare_share.any():  # a state may be confined to a small group
        permutation_p = _compute_permutation_p(sample, label, ranks[:, is_rare_share])
        statistics[is_rare_share, 2] = np.maximum(statistics[is_rare_share, 2], permutation_p)
    is_tested = ~np.isnan(statistics[:, 2])
    statistics[is_tested, 3] = correct_fdr(statistics[is_tested, 2])

    if label.is_continuous:
        values = pd.Series(label.values, metrics.index)
        varying = metrics.loc[:, metrics.nunique() > 1]
        effects = varying.corrwith(values, method="spearman").to_frame("spearman_r")
    else:
        effects = metrics.groupby(label.codes).mean().T
        effects = effects.rename(columns=lambda code: f"mean {label.names[code]}")
    table = pd.DataFrame(statistics, metrics.columns, ["partial_eta_squared", "f", "p", "q"])
    table = effects.reindex(table.index).join(table)
    table.insert(0, "scans", is_observed.sum(axis=0))
    model = fit_model(np.ones(len(ranks), bool), np.arange(1))
    return GroupComparison(
        sample, table.rename_axis("metric"), model, n_permuted=int(is_rare_share.sum())
    )


def _rank_covariate(covariate: Variable) -> Variable:
    """Ranks are not linear in a skewed covariate, and the label would be credited with the rest."""
    if covariate.values is None:
        return covariate
    return replace(covariate, values=pd.Series(covariate.values).rank().to_numpy())


def _compute_permutation_p(sample: Sample, label: Variable, ranks: np.ndarray) -> np.ndarray:
    """Test the sum of squares that the label explains in each column, without covariates."""
    values = label.codes.astype(float) if label.is_continuous else label.codes
    permuted = sample.permute(values, N_PERMUTATIONS, np.random.default_rng(0))
    codes, centred = np.vstack([values, permuted]), ranks - ranks.mean(axis=0)
    if label.is_continuous:
        squares = (codes @ centred) ** 2
    else:
        groups = (codes == code for code in np.unique(label.codes))
        squares = sum((rows @ centred) ** 2 / rows.sum(axis=1)[:, None].clip(1) for rows in groups)
    return np.mean(squares >= squares[0] * (1 - 1e-9), axis=0)
