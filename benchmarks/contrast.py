"""Permutation inference and graph measures against nilearn and NetworkX."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import networkx as nx
import numpy as np
import pandas as pd
from nilearn.mass_univariate import permuted_ols
from numpy.testing import assert_allclose

import fcdash
from benchmarks.harness import Row, compare_speed, format_duration, time_once
from fcdash.methods.connectivity.graph import compute_graph_measures
from fcdash.methods.statistics.glm import LinearModel
from fcdash.methods.statistics.network_inference import collect_exceedances

N_SCANS, N_REGIONS = 300, 200


def compute_networkx_measures(weights, networks):
    """Return one scan's graph measures, in the order of NODE_MEASURES and GLOBAL_MEASURES."""
    nodes = range(len(networks))
    pairs = np.transpose(np.triu_indices(len(networks), 1))
    communities = [set(np.flatnonzero(networks == code).tolist()) for code in set(networks)]
    rows = []
    for density in (0.05, 0.10, 0.15, 0.20, 0.25, 0.30):
        graph = nx.empty_graph(nodes)
        graph.add_edges_from(pairs[np.argsort(-weights)[: round(density * len(weights))]].tolist())
        participation = [
            1 - sum((len(members & set(graph[node])) / degree) ** 2 for members in communities)
            if (degree := graph.degree[node])
            else 0
            for node in nodes
        ]
        clustering = list(nx.clustering(graph).values())
        modularity = nx.community.modularity(graph, communities)
        rows.append([clustering, participation, nx.global_efficiency(graph), modularity])
    positive = weights.clip(0)
    weighted = nx.Graph()
    weighted.add_weighted_edges_from(zip(*pairs.T.tolist(), positive, strict=True))
    strength = [weighted.degree(node, "weight") for node in nodes]
    is_within = networks[pairs[:, 0]] == networks[pairs[:, 1]]
    within, between = positive[is_within].mean(), positive[~is_within].mean()
    means = [np.mean(column, axis=0) for column in zip(*rows, strict=True)]
    return [strength, *means, (within - between) / within]


def compute_max_t(values, label, covariates, count):
    model = LinearModel(label, covariates)
    permutations = np.random.default_rng(0).permuted(
        np.tile(np.arange(len(label)), (count, 1)), axis=1
    )
    fit = model.fit(values)
    maxima = collect_exceedances(model.iter_permuted(values, permutations), np.inf).maxima
    return fit.t, fit.convert_r_to_statistic(maxima)


def compute_nilearn_max_t(values, label, covariates, count):
    result = permuted_ols(label, values, covariates, n_perm=count, random_state=0, verbose=0)
    return result["t"][0], result["h0_max_t"][0]


def check_max_t(actual, expected):
    assert_allclose(actual[0], expected[0], atol=1e-8)
    assert_allclose(np.median(actual[1]), np.median(expected[1]), atol=0.06)


def check_graph_measures(actual, expected):
    for index, values in enumerate(actual.values()):
        assert_allclose(values, [scan[index] for scan in expected], atol=1e-10)


def simulate_study(rng, n_scans, n_regions):
    names, networks = [f"s{index:04}" for index in range(n_scans)], np.arange(n_regions) % 7
    series = {
        name: rng.standard_normal((100, 7))[:, networks] + 2 * rng.standard_normal((100, n_regions))
        for name in names
    }
    columns = {
        "diagnosis": rng.choice(["Control", "Patient"], n_scans),
        "site": rng.choice(list("ABC"), n_scans),
        "age": rng.uniform(8, 40, n_scans),
        "sex": rng.choice(list("FM"), n_scans),
        "mean_fd": rng.uniform(0, 0.3, n_scans),
    }
    return fcdash.load(series, pd.DataFrame(columns, names))


def measure_large_nbs():
    """Return this process's peak memory in GB, after the NBS of 1,500 scans x 400 regions."""
    fcdash.contrast(simulate_study(np.random.default_rng(0), 1500, 400), correction="nbs")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # kilobytes on Linux


def measure_rows():
    rng, networks = np.random.default_rng(0), np.arange(N_REGIONS) % 7
    study = simulate_study(rng, N_SCANS, N_REGIONS)
    values = np.arctanh(fcdash.connectivity(study).tables["features"].to_numpy())
    fcdash.contrast(study)
    size = f"{N_SCANS} scans x {N_REGIONS} regions"
    for work, settings, limit in (
        (f"NBS with covariates, 5,000 permutations, {size}", {"correction": "nbs"}, 2),
        ("The same at another threshold", {"correction": "nbs", "threshold": 2.8}, 0.2),
        ("Threshold-free NBS on those permutations", {"correction": "tfnbs"}, 3),
    ):
        elapsed = time_once(partial(fcdash.contrast, study, **settings))
        yield Row(work, format_duration(elapsed), goal=format_duration(limit), met=elapsed <= limit)
    arguments = values, rng.standard_normal((N_SCANS, 1)), rng.standard_normal((N_SCANS, 5)), 500
    yield compare_speed(
        f"Max-t, 500 permutations, {size}, against nilearn's `permuted_ols`",
        partial(compute_max_t, *arguments),
        partial(compute_nilearn_max_t, *arguments),
        goal=5,
        check=check_max_t,
    )
    yield compare_speed(
        f"Graph measures, 5 scans x {N_REGIONS} regions, against NetworkX",
        lambda: compute_graph_measures(values[:5], networks),
        lambda: [compute_networkx_measures(weights, networks) for weights in values[:5]],
        goal=100,
        check=check_graph_measures,
    )
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        peak = pool.submit(measure_large_nbs).result()
    yield Row(
        "Peak memory of the NBS, 1,500 scans x 400 regions",
        f"{peak:.1f} GB",
        goal="4 GB",
        met=peak < 4,
    )
