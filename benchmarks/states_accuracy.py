"""What the state analyses find where the truth is known: in the demo, and in noise."""

from dataclasses import replace

import numpy as np
import pandas as pd

import fcdash
from benchmarks.harness import Row
from fcdash.analyses.states.comparison import compare_metrics
from fcdash.datasets.simulations.switching import INFORMATIVE_STATES, simulate_ground_truth
from fcdash.features.sample import add_covariates, build_sample
from fcdash.features.variables import Variable
from fcdash.methods.connectivity.static import to_edges
from fcdash.methods.states.solutions import match_centroids


def build_noise_study(seed):
    names = [f"scan{index:02}" for index in range(60)]
    series = dict(zip(names, np.random.default_rng(seed).normal(size=(60, 100, 20)), strict=True))
    return fcdash.load(series, pd.DataFrame({"diagnosis": ["Control", "Patient"] * 30}, names))


def format_accuracies(row):
    return ", ".join(f"{name} {value:.1%}" for name, value in row.items())


def measure_rows():
    demo, truth = fcdash.demo("switching"), to_edges(simulate_ground_truth().correlations)
    tables = fcdash.states(demo).tables
    centroids = tables["centroids"].to_numpy()
    lowest = np.corrcoef(truth, centroids[match_centroids(truth, centroids)]).diagonal(5).min()
    yield Row(
        "Planted states: lowest r with a centroid", f"{lowest:.3f}", goal="0.9", met=lowest > 0.9
    )

    rng = np.random.default_rng(0)
    labels = (Variable("x", ["a", "b"], rng.permutation(314) // 267) for _ in range(400))
    adjusted = add_covariates(demo, build_sample(demo), None)
    samples = (replace(adjusted, label=label) for label in labels)
    tests = (compare_metrics(sample, tables["metrics"]).table for sample in samples)
    alarms = np.mean([table["q"].min() <= 0.05 for table in tests])
    work = "Random groups of 267 and 47: any state metric at q <= 0.05"
    yield Row(work, f"{alarms:.1%}", goal="8%", met=alarms <= 0.08)

    tables = fcdash.classify_states(demo, orders=5).tables
    shares = np.array(
        [
            frequencies.to_numpy()[
                match_centroids(truth, tables["centroids"].loc[5, group].to_numpy())
            ]
            for group, frequencies in tables["chosen"].groupby("group")["chosen"]
        ]
    )
    informative, others = (
        shares[:, INFORMATIVE_STATES].mean(),
        np.delete(shares, INFORMATIVE_STATES, axis=1).mean(),
    )
    work = "Folds that choose an informative state, and any other (order 5)"
    yield Row(work, f"{informative:.0%}", f"{others:.0%}", met=informative > others)
    yield Row("Accuracy in the demo (order 5)", format_accuracies(tables["orders"].iloc[0, :5]))

    runs = [
        fcdash.classify_states(build_noise_study(seed), orders=5, repeats=1) for seed in range(20)
    ]
    mean = pd.concat(run.tables["orders"].iloc[:, :5] for run in runs).mean()
    at_chance = abs(mean["best subset"] - 0.5) < 0.04
    yield Row(
        "Accuracy in 20 studies of noise (order 5)",
        format_accuracies(mean),
        goal="50%",
        met=at_chance,
    )
