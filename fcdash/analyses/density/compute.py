"""Density clustering of one measure, and of two measures by both methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fcdash.analyses.clustering.compute import ScoredClustering, compute_scored_clustering
from fcdash.analyses.density.parameters import DensityComparisonParameters, DensityParameters
from fcdash.features.embedding import EmbeddingParameters, compute_embedding
from fcdash.features.measures import get_measure_titles, resolve_measure_name
from fcdash.methods.clustering.density import (
    DbscanClusterer,
    DensityClustering,
    EpsilonPlot,
    compute_epsilon_plot,
)
from fcdash.study.model import Study

COMPARED_METHODS = "dbscan", "optics"
COMPARED_KEYWORDS = "min_samples", "xi", "assign_outliers"


@dataclass(frozen=True)
class DensityResult:
    scored: ScoredClustering
    clustering: DensityClustering

    @cached_property
    def epsilon_plot(self) -> EpsilonPlot:
        return compute_epsilon_plot(self.clustering.ordering)

    @property
    def competing_step(self) -> int | None:
        """The step with OPTICS's number of clusters, if DBSCAN's automatic choice has another."""
        count = self.scored.reference.n_clusters
        is_dbscan = isinstance(self.scored.clusterer, DbscanClusterer)
        if not is_dbscan or self.clustering.epsilon_rule != "automatic":
            return None
        if count < 2 or count == self.clustering.n_clusters:
            return None
        return self.epsilon_plot.find_widest_step(count)


def compute_density(study: Study, parameters: DensityParameters) -> DensityResult:
    embedding = compute_embedding(study, parameters)
    scored = compute_scored_clustering(embedding, parameters, parameters.label, parameters.seed)
    assert isinstance(scored.clustering, DensityClustering)
    return DensityResult(scored, scored.clustering)


def list_combinations[P: EmbeddingParameters](
    study: Study, parameters: P, other_measures: Sequence[str]
) -> dict[tuple[str, str], P]:
    """Return the parameters of each (measure title, method title), with an automatic epsilon.

    Without `other_measures`, the second measure is the study's first other one.
    """
    first, titles = resolve_measure_name(study, parameters.measure), get_measure_titles(study)
    others = other_measures or [name for name in titles if name != first][:1]
    measures = dict.fromkeys([first, *(resolve_measure_name(study, name) for name in others)])
    return {
        (titles[measure], method.upper()): parameters.replace_fields(
            measure=measure, method=method, epsilon=None
        )
        for measure in measures
        for method in COMPARED_METHODS
    }


def compute_density_comparison(
    study: Study, parameters: DensityComparisonParameters
) -> dict[tuple[str, str], DensityResult]:
    other_measures = [parameters.against] if parameters.against else []
    combinations = list_combinations(study, parameters, other_measures)
    return {key: compute_density(study, settings) for key, settings in combinations.items()}
