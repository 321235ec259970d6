import numpy as np

from fcdash.figures.colours import CLUSTER_COLOURS, colour_by_cluster


def test_a_reference_cluster_has_the_colour_of_its_number():
    labels = np.array([2, 2, 1, -1, 1, 0, 0])
    assert colour_by_cluster(labels, labels).colours == list(CLUSTER_COLOURS[:3])
