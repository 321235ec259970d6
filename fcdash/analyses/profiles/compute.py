"""Effect sizes, outcome tests and principal dimensions of a clustering, computed on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd

from fcdash.analyses.profiles.maps import FeatureMaps, compute_feature_maps
from fcdash.analyses.profiles.outcomes import compare_outcomes, correlate_outcomes
from fcdash.analyses.profiles.parameters import COMPONENT_COUNT, ProfileOptions
from fcdash.errors import NotApplicableError, ParameterError, make_choice_error
from fcdash.features.embedding import Embedding
from fcdash.features.measures import resolve_measure_name
from fcdash.features.model import Features
from fcdash.features.preparation import prepare_features
from fcdash.features.variables import Variable, get_variable
from fcdash.methods.statistics.effect_sizes import compute_cohens_d, correlate_columns
from fcdash.methods.validation.dimensions import summarise_components
from fcdash.runtime.stages import cache_result

MAX_INLINE_VALUES = 1e7

type Reference = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Dimensions:
    scores: np.ndarray  # (n_scans, n_components)
    table: pd.DataFrame  # variance and reliability by component, each beside chance
    loadings: FeatureMaps  # correlations with the scores


@dataclass(frozen=True, eq=False)
class Profiles:
    """The description of one clustering. Each property is computed on first use."""

    embedding: Embedding
    cluster_labels: np.ndarray  # per scan of `embedding`; -1 for an outlier
    reference: Reference = field(default_factory=dict)
    options: ProfileOptions = field(default_factory=ProfileOptions)
    default_labels: np.ndarray | None = None  # the clusters whose colours these take

    @cached_property
    def labels(self) -> np.ndarray:
        """The clusters; or 0 for the selected scans and 1 for the others."""
        if not (selected := self.options.selected_scans):
            return self.cluster_labels
        all_scans = self.embedding.study.scans.index
        is_selected = self.embedding.sample.scans.isin(selected)
        if not is_selected.any() and selected[0] not in all_scans:
            raise make_choice_error("selected_scans", selected[0], all_scans)
        if is_selected.all() or not is_selected.any():
            reason = "it must hold some, but not all, of the analysed scans."
            raise ParameterError("selected_scans", f"{len(selected):,} scans", reason)
        return np.where(is_selected, 0, 1)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels[self.labels >= 0])

    @property
    def has_groups(self) -> bool:
        return len(self.sizes) > 1

    @cached_property
    def excluded_columns(self) -> list[str]:
        """The participants columns that entered the features, and so are not outcomes."""
        sample, parameters = self.embedding.sample, self.embedding.parameters
        columns = [*sample.covariate_names, *self.reference]
        if sample.site and parameters.harmonise != "none":
            columns.append(sample.site.column)
        if self.embedding.uses_label_selection:
            columns.append(parameters.label or self.embedding.study.roles.label or "")
        keys = {column.casefold() for column in columns}
        return [name for name in self.embedding.study.scans.columns if name.casefold() in keys]

    @cached_property
    def effects(self) -> FeatureMaps:
        """Cohen's d of each cluster against the reference group, or else the other clusters."""
        if not (self.has_groups or (self.reference and len(self.sizes))):
            raise NotApplicableError("Profiles need at least two clusters, or a reference group.")
        return _compute_effects(self.embedding, self.labels, self.reference)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """A row per participants column; empty without two clusters, or any testable column."""
        if not self.has_groups:
            return pd.DataFrame()
        return _compare_outcomes(
            self.embedding, self.labels, self.excluded_columns, self.options.seed
        )

    @cached_property
    def dimensions(self) -> Dimensions:
        return _compute_dimensions(self.embedding, self.reference, self.options.seed)

    @cached_property
    def dimension_outcomes(self) -> pd.DataFrame:
        """A row per participants column and component; empty without any testable column."""
        return _correlate_outcomes(
            self.embedding, self.dimensions.scores, self.excluded_columns, self.options.seed
        )

    def get_outcome(self, column: str) -> Variable:
        return get_variable(self.embedding.study, column, self.embedding.sample.scans)

    def summarise_outcome(self, column: str) -> pd.DataFrame:
        """Return each group's `mean` and `std`, or its `share` of the commonest `level`."""
        variable = self.get_outcome(column)
        if variable.is_continuous:
            return pd.Series(variable.values).groupby(self.labels).agg(["mean", "std"]).dropna()
        is_known = variable.codes >= 0
        mode = np.bincount(variable.codes[is_known]).argmax()
        shares = pd.Series(variable.codes[is_known] == mode).groupby(self.labels[is_known]).mean()
        return shares.to_frame("share").assign(level=variable.format_level(variable.names[mode]))


def _prepare_edges(embedding: Embedding, reference: Reference) -> Features:
    """Return the adjusted features behind `embedding` at edge level, reference scans included."""
    parameters = embedding.parameters.replace_fields(level="edge")
    return prepare_features(embedding.study, parameters, reference)


def _is_large(embedding: Embedding, *_: object) -> bool:
    return len(embedding.points) * len(embedding.study.regions) ** 2 / 2 > MAX_INLINE_VALUES


@cache_result("Profiling clusters", slow=_is_large)
def _compute_effects(embedding: Embedding, labels: np.ndarray, reference: Reference) -> FeatureMaps:
    study, features = embedding.study, _prepare_edges(embedding, reference)
    all_labels = pd.Series(labels, embedding.sample.scans).reindex(features.scans, fill_value=-1)
    compute = partial(
        compute_cohens_d, labels=all_labels.to_numpy(), is_reference=features.sample.is_reference
    )
    measure = resolve_measure_name(study, embedding.parameters.measure)
    return compute_feature_maps(study, measure, features, compute)


@cache_result("Testing outcomes")
def _compare_outcomes(
    embedding: Embedding, labels: np.ndarray, excluded_columns: list[str], seed: int
) -> pd.DataFrame:
    return compare_outcomes(
        embedding.study, embedding.sample, labels, embedding.points, excluded_columns, seed
    )


@cache_result("Finding dimensions")
def _compute_dimensions(embedding: Embedding, reference: Reference, seed: int) -> Dimensions:
    study, sample, rng = embedding.study, embedding.sample, np.random.default_rng(seed)
    values = prepare_features(study, embedding.parameters, reference).take(sample).values
    observed = summarise_components(values, sample.units, COMPONENT_COUNT, rng)
    if not (count := len(observed.variance)):
        raise NotApplicableError("Every scan has the same values on these features.")
    # Parallel analysis: permuting each feature on its own removes all correlation.
    null = summarise_components(rng.permuted(values, axis=0), sample.units, count, rng)
    columns = {
        "variance_explained": observed.variance,
        "chance_variance": null.variance,
        "reliability": observed.reliability,
        "chance_reliability": null.reliability,
    }
    table = pd.DataFrame({name: pd.Series(column) for name, column in columns.items()})
    table.index = pd.RangeIndex(1, count + 1, name="component")
    measure = resolve_measure_name(study, embedding.parameters.measure)
    edges = _prepare_edges(embedding, reference).take(sample)
    correlate = partial(correlate_columns, observed.scores)
    loadings = compute_feature_maps(study, measure, edges, correlate)
    return Dimensions(observed.scores, table, loadings)


@cache_result("Testing outcomes")
def _correlate_outcomes(
    embedding: Embedding, scores: np.ndarray, excluded_columns: list[str], seed: int
) -> pd.DataFrame:
    return correlate_outcomes(embedding.study, embedding.sample, scores, excluded_columns, seed)
