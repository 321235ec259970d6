import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, f_oneway

from fcdash.datasets.simulations import simulate_demo
from fcdash.methods.clustering.base import cluster_points
from fcdash.methods.clustering.distances import compute_principal_components
from fcdash.methods.clustering.registry import build_clusterer
from fcdash.methods.clustering.scores import compute_purity
from fcdash.methods.connectivity.dynamic import compute_windowed_variance, find_windows
from fcdash.methods.connectivity.static import compute_pearson, to_fisher_z

FEATURES = {
    "pearson": lambda series: to_fisher_z(compute_pearson(series)),
    "dynamic": lambda series: compute_windowed_variance(series, find_windows(series)),
}


@pytest.fixture(scope="module")
def demo():
    return simulate_demo("impairment")


def test_the_cohort_has_the_papers_size(demo):
    assert demo.participants["diagnosis"].value_counts().tolist() == [35, 34, 34, 29]
    assert {series.shape for series in demo.series.values()} == {(135, 200)}
    assert (
        demo.regions["name"].nunique() == len(demo.regions.drop_duplicates(["x", "y", "z"])) == 200
    )


def test_no_other_column_explains_the_groups(demo):
    participants = demo.participants
    for column in ("age", "mean_fd"):
        assert (
            f_oneway(*(values for _, values in participants.groupby("diagnosis")[column])).pvalue
            > 0.1
        )
    for column in ("sex", "site"):
        assert (
            chi2_contingency(pd.crosstab(participants["diagnosis"], participants[column])).pvalue
            > 0.1
        )


@pytest.mark.parametrize("measure", FEATURES)
def test_label_free_defaults_find_four_imperfect_groups(demo, measure):
    points = compute_principal_components(
        np.array([*map(FEATURES[measure], demo.series.values())]), 5
    )
    groups = pd.factorize(demo.participants["diagnosis"])[0]
    for method in ("dbscan", "optics"):
        clustering = cluster_points(points, build_clusterer(method))
        assert clustering.n_clusters == 4
        assert 3 <= clustering.n_outliers <= 16
        assert 0.85 < compute_purity(groups, clustering.labels).overall < 0.97
