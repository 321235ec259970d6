"""The speed of the scanner test and the ICCs, and identification in harmonised noise."""

import numpy as np
import pandas as pd
from statsmodels.formula.api import mixedlm

from benchmarks.harness import Row, compare_speed
from fcdash.methods.clustering.distances import compute_distances
from fcdash.methods.harmonise import harmoniser
from fcdash.methods.statistics.mixed_model import fit_scanner_model
from fcdash.methods.statistics.reliability import compute_feature_iccs, compute_icc, identify_people


def time_mixed_model(n_people):
    rng = np.random.default_rng(0)
    person, scanner = np.divmod(np.arange(6 * n_people), 6)
    y = rng.normal(rng.normal(0, 2, n_people)[person] + 0.3 * scanner)

    def fit_with_statsmodels():
        table = pd.DataFrame({"y": y, "scanner": scanner})
        fit = mixedlm("y ~ C(scanner)", table, groups=person).fit()
        return fit.f_test(np.eye(7)[1:6]).fvalue

    return compare_speed(
        f"Scanner test, {len(y):,} scans, against statsmodels' MixedLM",
        lambda: fit_scanner_model(y, scanner, person).f,
        fit_with_statsmodels,
        goal=3,
        check=lambda actual, expected: np.testing.assert_allclose(actual, expected, rtol=1e-3),
    )


def time_edge_iccs():
    edges = np.random.default_rng(0).standard_normal((80, 19_900))
    rater, person = np.divmod(np.arange(80), 40)
    return compare_speed(
        "ICC(3,1) of 19,900 edges, 40 people twice, against a NumPy loop",
        lambda: compute_feature_iccs(edges, person, rater),
        lambda: [compute_icc(edge.reshape(2, 40)) for edge in edges.T],
        goal=10,
        check=lambda actual, expected: np.testing.assert_allclose(actual, expected, atol=1e-9),
    )


def measure_identification_in_noise():
    noise = np.random.default_rng(0).standard_normal((40, 19_900))
    person = np.arange(40) // 2
    site = person % 4
    held_out = noise.copy()
    for rows in person == np.arange(20)[:, None]:
        model = harmoniser("regress").fit(noise[~rows], sites=site[~rows])
        held_out[rows] = model.transform(noise[rows], sites=site[rows])
    in_sample, out_of_fold = (
        identify_people(values, compute_distances(values), person, site).score.value
        for values in (harmoniser("regress").fit_transform(noise, sites=site), held_out)
    )
    work = "Identified in harmonised noise, against leaving each person out of the fit"
    return Row(
        work, f"{in_sample:.0%}", f"{out_of_fold:.0%}", goal="chance, 3%", met=in_sample <= 0.1
    )


def measure_rows():
    yield time_mixed_model(10)
    yield time_mixed_model(250)
    yield time_edge_iccs()
    yield measure_identification_in_noise()
