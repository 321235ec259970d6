import numpy as np
from scipy.stats import f_oneway, false_discovery_control
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from fcdash.datasets.simulations import simulate_demo
from fcdash.methods.connectivity.fractal import compute_nonfractal, estimate_memory
from fcdash.methods.connectivity.static import compute_pearson, to_fisher_z


def test_nonfractal_wins_although_memory_says_nothing_of_the_group():
    demo = simulate_demo("memory")
    scans, labels = np.array([*demo.series.values()]), demo.participants["diagnosis"].to_numpy(str)
    assert scans.shape == (62, 160, 116)

    def compute_accuracy(measure):
        features = to_fisher_z(np.array([measure(scan) for scan in scans]))
        return cross_val_score(SVC(kernel="linear"), features, labels).mean()

    assert compute_accuracy(compute_nonfractal) > max(0.8, compute_accuracy(compute_pearson) + 0.15)
    d = np.array([estimate_memory(scan).d for scan in scans])
    assert d.std(axis=0).min() > 0.1
    assert (
        false_discovery_control(
            f_oneway(*(d[labels == group] for group in set(labels))).pvalue
        ).min()
        > 0.05
    )
