import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, kruskal, rankdata, ttest_rel
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from fcdash.methods.statistics.outcomes import (
    compare_models,
    compute_centred_basis,
    compute_pillai_traces,
)

RNG = np.random.default_rng(0)
CLUSTERS, SCORES = RNG.integers(3, size=40), RNG.standard_normal((40, 2))
OUTCOME = RNG.normal(CLUSTERS + SCORES[:, 0])
DESIGNS = np.eye(3)[CLUSTERS], SCORES
BASES = tuple(map(compute_centred_basis, DESIGNS))


def test_the_trace_of_ranks_is_the_kruskal_wallis_effect_size():
    expected = kruskal(*(OUTCOME[cluster == CLUSTERS] for cluster in range(3))).statistic / 39
    [[by_cluster, by_score]] = compute_pillai_traces(rankdata(OUTCOME)[None], BASES)
    assert by_cluster == pytest.approx(expected)
    model = LinearRegression().fit(SCORES, rankdata(OUTCOME))
    assert by_score == pytest.approx(model.score(SCORES, rankdata(OUTCOME)))


def test_the_trace_of_codes_is_chi_squared_over_n():
    codes = np.digitize(OUTCOME, [0, 1, 2])
    expected = chi2_contingency(pd.crosstab(codes, CLUSTERS)).statistic / 40
    assert compute_pillai_traces(codes[None], BASES)[0, 0] == pytest.approx(expected)


def test_the_model_comparison_equals_explicit_leave_one_out():
    predictions = [
        cross_val_predict(LinearRegression(), design, OUTCOME, cv=LeaveOneOut())
        for design in DESIGNS
    ]
    comparison = compare_models(OUTCOME, BASES, np.arange(40))
    assert comparison.r2 == pytest.approx([r2_score(OUTCOME, values) for values in predictions])
    errors = [(OUTCOME - values) ** 2 for values in predictions]
    assert comparison.p == pytest.approx(ttest_rel(*errors).pvalue)
