import numpy as np
import pandas as pd
from scipy.stats import f_oneway
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from fcdash.datasets.simulations import simulate_demo


def test_subtypes_appear_only_after_site_and_age_are_removed():
    simulation = simulate_demo("subtypes")
    is_patient = simulation.participants["diagnosis"] == "Patient"
    patients = simulation.participants[is_patient]
    matrices = np.array([np.corrcoef(simulation.series[scan].T) for scan in patients.index])
    edges = np.arctanh(matrices[:, *np.triu_indices(100, 1)])
    design = pd.get_dummies(patients[["site", "age"]], dtype=float).to_numpy()
    residuals = edges - design @ np.linalg.lstsq(design, edges)[0]

    def score_clusters(features):
        components = PCA(5, random_state=0).fit_transform(features)
        labels = KMeans(3, n_init=5, random_state=0).fit_predict(components)
        return adjusted_rand_score(patients["true_subtype"], labels)

    assert score_clusters(residuals) > 0.9 > 0.1 > score_clusters(edges)
    scores = [values for _, values in patients.groupby("true_subtype")["symptom_score"]]
    assert f_oneway(*scores).pvalue < 1e-6
