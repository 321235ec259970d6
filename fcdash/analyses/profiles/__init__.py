"""What distinguishes the clusters, or a selection of scans?"""

import numpy as np

from fcdash.analyses.base import define_analysis
from fcdash.analyses.clustering.compute import (
    cluster_embedding,
    compute_default_clustering,
    resolve_clusterer,
)
from fcdash.analyses.clustering.report import describe_clustering
from fcdash.analyses.profiles.compute import Profiles
from fcdash.analyses.profiles.parameters import ProfileParameters
from fcdash.analyses.profiles.report import PROFILE_TABLES, report_profiles
from fcdash.analyses.result import Result
from fcdash.features.embedding import compute_embedding
from fcdash.study.model import Study


@define_analysis(ProfileParameters, tables=PROFILE_TABLES)
def describe_clusters(study: Study, parameters: ProfileParameters) -> Result:
    """Describe the clusters that `verdict` judges, or `selected_scans` against the other scans.

    Returns
    -------
    Result
        Summary: `n_clusters`, `strongest_features` by cluster, and `significant_outcomes`.
        Tables: `profiles` (Cohen's d by cluster and network pair, region or feature),
        `edge_profiles`, `outcomes` (a row per participants column), `dimensions` (a row per
        principal component) and `dimension_outcomes`.
    """
    embedding = compute_embedding(study, parameters)
    if parameters.selected_scans:
        labels = np.zeros(len(embedding.points), int)
        return report_profiles(Profiles(embedding, labels, options=parameters))
    clusterer = resolve_clusterer(embedding, parameters)
    clustering = cluster_embedding(embedding, clusterer)
    default_labels = compute_default_clustering(embedding, clusterer).labels
    profiles = Profiles(embedding, clustering.labels, {}, parameters, default_labels)
    return report_profiles(profiles, describe_clustering(clusterer, clustering))
