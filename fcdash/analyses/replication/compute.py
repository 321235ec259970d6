"""Replication of subtypes over one or several splits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fcdash.analyses.profiles.outcomes import compare_outcomes
from fcdash.analyses.replication.fitting import Cohort, Split, fit_split, select_sample_features
from fcdash.analyses.replication.parameters import ReplicationParameters
from fcdash.analyses.replication.splits import list_splits, open_second_study
from fcdash.analyses.subtypes.compute import Subtypes, compute_subtypes
from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.errors import Keyword, ParameterError, make_choice_error
from fcdash.features.measures import is_state_metrics, resolve_measure_name
from fcdash.features.model import Features
from fcdash.features.variables import get_variable, resolve_column_name
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.statistics.permutations import compute_permutation_p
from fcdash.methods.validation.replication import Scores, combine_statistics
from fcdash.runtime.stages import cache_result
from fcdash.study.combination import SOURCE_COLUMN, combine_studies
from fcdash.study.model import Study


@dataclass(frozen=True)
class Replication:
    study: Study  # with a second study, both
    parameters: ReplicationParameters
    features: Features  # unadjusted, of all scans
    subtypes: Subtypes  # of the whole first study; only their numbers and confounds are used
    splits: dict[str, Split]
    displayed_name: str

    @property
    def displayed(self) -> Split:
        return self.splits[self.displayed_name]

    @cached_property
    def tested(self) -> list[tuple[Scores, int]]:
        """The scores and held-out unit count of each split whose discovery scans had clusters."""
        splits = self.splits.values()
        return [(split.scores, split.held_out.sample.n_units) for split in splits if split.scores]

    @cached_property
    def statistics(self) -> np.ndarray:
        """The observed statistic, then the null ones; a split without clusters scores 0."""
        scores, weights = zip(*self.tested, strict=True)
        total = sum(split.held_out.sample.n_units for split in self.splits.values())
        statistics = combine_statistics(list(scores), np.array(weights))
        statistics[0] *= sum(weights) / total
        return statistics

    @property
    def p(self) -> float:
        return compute_permutation_p(self.statistics[0], self.statistics[1:]) if self.tested else 1

    @cached_property
    def associations(self) -> pd.DataFrame | None:
        """What the whole study's best split follows, with or without evidence, if it recurs."""
        labels = self.subtypes.best_labels
        return (
            self.subtypes.test_associations(labels)
            if self.p <= ALPHA and labels.max() > 0
            else None
        )

    def average_score(self, name: str) -> tuple[float, float]:
        """Return the observed and the mean null `ari` or `silhouette`, weighted over splits."""
        if not self.tested:
            return np.nan, np.nan
        scores, weights = zip(*self.tested, strict=True)
        values = np.average([getattr(score, name) for score in scores], axis=0, weights=weights)
        return values[0], values[1:].mean()

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """The outcomes that differ between the discovery clusters, tested in the held-out scans."""
        sample, split = self.features.sample, self.displayed
        selectors = *self.parameters.reference, *self.parameters.holdout
        excluded = [resolve_column_name(self.study, name) for name in selectors]
        excluded += [*sample.covariate_names, SOURCE_COLUMN]
        excluded += [sample.site.column] if sample.site else []
        cohorts = split.discovery, replace(split.held_out, labels=split.assigned)
        return _retest_outcomes(self.study, cohorts, excluded, self.parameters.seed)


def compute_replication(study: Study, parameters: ReplicationParameters) -> Replication:
    measure, holdout = resolve_measure_name(study, parameters.measure), parameters.holdout
    if is_state_metrics(study, measure):
        reason = "states are fitted on all scans, so no scan could be held out."
        raise ParameterError("measure", measure, reason)
    fitted = parameters.select_fields(SubtypeParameters, measure=measure, colour=None, label=None)
    combined, second = study, None
    if parameters.second_study:
        if holdout:
            raise ParameterError("holdout", holdout, t"{Keyword('second_study')} is held out.")
        second = open_second_study(parameters.second_study)
        combined = _combine_studies(study, second, measure)
        holdout = {SOURCE_COLUMN: ["replication"]}
    features = select_sample_features(combined, fitted)
    masks = list_splits(combined, features.sample, holdout, parameters.seed)
    if second:
        masks = dict.fromkeys([second.name], *masks.values())
    if parameters.split is not None and parameters.split not in masks:
        raise make_choice_error("split", parameters.split, masks)
    subtypes = compute_subtypes(study, parameters.select_fields(SubtypeParameters))
    numbering = pd.Series(subtypes.best_labels, subtypes.sample.scans)
    splits = {name: fit_split(combined, fitted, mask, numbering) for name, mask in masks.items()}
    return Replication(
        combined, parameters, features, subtypes, splits, parameters.split or next(iter(splits))
    )


def _combine_studies(first: Study, second: Study, measure: str) -> Study:
    """Return both studies as one, in which a study without sites is a site."""
    study = combine_studies(first, second, measure)
    if study.roles.site:
        return study
    return replace(study, roles=replace(study.roles, site=SOURCE_COLUMN))


@cache_result("Testing outcomes")
def _retest_outcomes(
    study: Study, cohorts: tuple[Cohort, Cohort], excluded: list[str], seed: int
) -> pd.DataFrame:
    def run_tests(cohort: Cohort, skipped: list[str]) -> pd.DataFrame:
        table = compare_outcomes(study, cohort.sample, cohort.labels, cohort.points, skipped, seed)
        return table.reindex(columns=["statistic", "effect_size", "chance", "q"])

    discovery = run_tests(cohorts[0], excluded)
    discovery = discovery[discovery["q"] <= ALPHA]
    held_out = run_tests(cohorts[1], [c for c in study.scans if c not in discovery.index])
    table = discovery.drop(columns="chance").join(
        held_out.drop(columns="statistic").add_prefix("held_out_")
    )
    same_direction = [
        (first * second).sum(axis=None) > 0
        for column in table.index
        for first, second in [[_tabulate_outcome(study, column, cohort) for cohort in cohorts]]
    ]
    table["recurs"] = (table["held_out_q"] <= ALPHA) & np.array(same_direction, bool)
    return table.rename_axis("outcome")


def _tabulate_outcome(study: Study, column: str, cohort: Cohort) -> pd.DataFrame:
    """Return each cluster's summed deviation from the mean rank, or from each level's share."""
    variable, labels = get_variable(study, column, cohort.sample.scans), cohort.labels
    is_known = (variable.codes >= 0) & (labels >= 0)
    codes = pd.Series(variable.codes[is_known])
    values = (
        codes.rank(pct=True).to_frame()
        if variable.is_continuous
        else pd.get_dummies(codes, dtype=float)
    )
    return (values - values.mean()).groupby(labels[is_known]).sum()
