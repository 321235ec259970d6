"""The false-positive and detection rates of the structure test.

Each trial has 19 null data sets where a verdict has 199. Beating all 19 is the same test at
p <= 0.05, with a little less power.
"""

import numpy as np

from benchmarks.density import simulate_four_groups
from benchmarks.harness import Row
from fcdash.methods.clustering.registry import CLUSTERERS, build_clusterer, list_candidates
from fcdash.methods.validation.outliers import find_extreme_rows
from fcdash.methods.validation.structure import run_structure_test

TRIALS = 100
SHAPE = 132, 5
TESTED_CLUSTERERS = {  # the candidates of each test
    CLUSTERERS[method].title: list_candidates(build_clusterer(method, k=2)) for method in CLUSTERERS
} | {"Ward, k = 4": [build_clusterer("ward", k=4)]}


def simulate_repeated_scans(rng):
    return np.repeat(rng.normal(size=(20, 5)), 4, axis=0) + 0.2 * rng.normal(size=(80, 5))


UNIMODAL_SIMULATIONS = {
    "Gaussian": lambda rng: rng.normal(size=SHAPE),
    "t(5)": lambda rng: rng.standard_t(5, SHAPE),
    "gamma(2)": lambda rng: rng.gamma(2, size=SHAPE),
    "log-normal": lambda rng: rng.lognormal(size=SHAPE),
    "uniform": lambda rng: rng.uniform(size=SHAPE) * [2, 1, 1, 1, 1],
    "triangular": lambda rng: (
        rng.dirichlet([1, 1, 1], 300) @ np.eye(3, 5) + rng.normal(0, 0.1, (300, 5))
    ),
    "20 people x 4 scans": simulate_repeated_scans,
}


def measure_detection_rate(simulate, candidates, trials):
    detection_count = 0
    for trial in range(trials):
        points = simulate(np.random.default_rng([1, 2, trial]))
        people = np.arange(len(points)) // (4 if simulate is simulate_repeated_scans else 1)
        is_kept = ~find_extreme_rows(points, people)
        units = np.unique(people[is_kept], return_inverse=True)[1]
        structure = run_structure_test(points[is_kept], units, candidates, 19, trial)
        detection_count += structure.p <= 0.05
    return detection_count / trials


def measure_rows():
    for method, candidates in TESTED_CLUSTERERS.items():
        for data, simulate in UNIMODAL_SIMULATIONS.items():
            rate = measure_detection_rate(simulate, candidates, TRIALS)
            work = f"False alarms, {method}, {data}"
            yield Row(work, f"{rate:.1%}", goal="at most 10%", met=rate <= 0.1)
        rate = measure_detection_rate(simulate_four_groups, candidates, TRIALS)
        work = f"Detection, {method}, four groups 7 SD apart"
        yield Row(work, f"{rate:.1%}", goal="at least 90%", met=rate >= 0.9)
