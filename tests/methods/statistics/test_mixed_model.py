import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f_oneway

from fcdash.errors import InputError
from fcdash.methods.statistics.mixed_model import fit_scanner_model

REFERENCE_CASES = (Path(__file__).parents[1] / "references/lmertest.jsonl").read_text().splitlines()
VALUES = np.random.default_rng(0).standard_normal(12)
SCANS = np.arange(12)


@pytest.mark.parametrize("model", ["flat", "nested"])
@pytest.mark.parametrize("case_index", range(len(REFERENCE_CASES)))
def test_equals_lmertest(case_index, model):
    case = {
        name: np.array(values) for name, values in json.loads(REFERENCE_CASES[case_index]).items()
    }
    session = case["session"] if model == "nested" else None
    test = fit_scanner_model(case["y"], case["scanner"], case["person"], session)
    assert astuple(test) == pytest.approx(tuple(case[model]), rel=1e-4)


def test_without_repeats_it_is_one_way_anova():
    test, anova = fit_scanner_model(VALUES, SCANS // 4, SCANS), f_oneway(*VALUES.reshape(3, 4))
    assert astuple(test) == pytest.approx((anova.statistic, 2, 9, anova.pvalue))


def test_people_who_never_travel_count_once_each():
    values = VALUES + 3 * np.sin(SCANS // 2)
    anova = f_oneway(*values.reshape(2, 3, 2).mean(axis=2))
    test = fit_scanner_model(values, SCANS // 6, SCANS // 2)
    assert astuple(test) == pytest.approx((anova.statistic, 1, 4, anova.pvalue), rel=1e-4)


@pytest.mark.parametrize("session", [SCANS, SCANS * 0])
def test_redundant_session_terms_are_dropped(session):
    design = VALUES + SCANS // 3, SCANS % 3, SCANS // 3
    assert fit_scanner_model(*design, session) == fit_scanner_model(*design)


@pytest.mark.parametrize(
    ("values", "scanner", "message"),
    [
        (VALUES, SCANS * 0, "one scanner"),
        (VALUES, SCANS // 3, "only one person"),
        (np.full(12, 0.1), SCANS % 3, "do not vary"),
    ],
)
def test_inestimable_designs_raise(values, scanner, message):
    with pytest.raises(InputError, match=message):
        fit_scanner_model(values, scanner, SCANS // 3)


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 4), min_size=2, max_size=12))
def test_any_design_gives_a_test_or_an_input_error(rows):
    values, *design = np.array(rows).T
    try:
        test = fit_scanner_model(values.astype(float), *design)
    except InputError:
        return
    assert test.df2 > 0
    assert 0 <= test.p <= 1
