"""The result of `parameter_map`."""

from fcdash.analyses.parameter_map.compute import ParameterMap
from fcdash.analyses.result import Result
from fcdash.figures.density import plot_parameter_map
from fcdash.formatting import format_count, format_percent


def report_parameter_map(computed: ParameterMap) -> Result:
    features, counts, clustering = computed.embedding.features, computed.counts, computed.clustering
    share, title = computed.matching_share, computed.method_title
    clusters = format_count(clustering.n_clusters, "cluster")
    return Result(
        headline=f"{format_percent(share)} of the settings give {clusters}, as these do.",
        summary={
            "n_scans": len(features.scans),
            "n_clusters": clustering.n_clusters,
            "share": share,
        },
        figure_factories={"parameter_map": lambda: plot_parameter_map(counts, clustering)},
        table_factories={"counts": lambda: counts.rename(columns="epsilon {:g}".format)},
        notes=list(features.notes),
        methods=[
            *features.methods,
            f"{title} [{title.lower()}] clusters were counted at minimum samples from "
            f"{counts.index[0]} to {counts.index[-1]}, and {len(counts.columns)} evenly spaced "
            f"values of epsilon up to {counts.columns[-1]:g}.",
        ],
        sample=features.sample,
    )
