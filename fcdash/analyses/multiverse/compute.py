"""The subtype search over a grid of specifications, and the agreement between their answers."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations, groupby, product

import numpy as np
import pandas as pd

from fcdash.analyses.clustering.evidence import (
    NULL_SET_COUNT,
    compute_noise_strata,
    find_explaining_confound,
)
from fcdash.analyses.multiverse.parameters import FACTORS, MultiverseParameters
from fcdash.analyses.subtypes.compute import Subtypes, cluster_candidates
from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.errors import InputError, Keyword, make_choice_error
from fcdash.features.measures import get_measure_titles
from fcdash.features.parameters import FeatureParameters
from fcdash.features.sample import Sample, build_sample
from fcdash.features.variables import get_variable
from fcdash.methods.clustering.scores import compute_ari
from fcdash.methods.statistics.corrections import ALPHA, correct_fdr
from fcdash.methods.validation.structure import run_structure_test
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.progress import listen_to_progress, track_progress
from fcdash.runtime.stages import cache_partial_results
from fcdash.study.model import Study

MAX_SPECIFICATIONS = 200
DEFAULT_SERIES_MEASURES = "pearson", "log_euclidean"
MIN_SUPPORTING_SHARE = 0.5  # of the specifications, for the answer to claim subtypes
MIN_SUPPORTING_ARI = 0.5  # between those specifications

type Grid = dict[str, tuple]  # the values of each key of FACTORS


@dataclass(frozen=True)
class Run:
    """The answer of one specification."""

    sample: Sample
    labels: np.ndarray  # the best split, with or without evidence
    structure_p: float | None  # None with too few units
    null_count: int  # the null data sets behind `structure_p`
    confound: str | None  # the strongest that the clusters are associated with
    is_confounded: bool  # whether confounds explain the clusters


@dataclass(frozen=True)
class Multiverse:
    parameters: MultiverseParameters
    grid: Grid
    planned_count: int  # exceeds the rows of `specifications` while the job runs
    sample: Sample  # the scans that any specification clustered
    covariates: list[str]  # those that every specification removed
    specifications: pd.DataFrame  # the factors, then each answer
    agreement: pd.DataFrame  # the ARI between the best splits
    choices: pd.DataFrame  # by factor, the most influential first

    @property
    def is_significant(self) -> np.ndarray:
        return (self.specifications["q"] <= ALPHA).to_numpy()

    @property
    def median_ari(self) -> float | None:
        return _compute_pair_median(self.agreement.to_numpy())

    @property
    def significant_ari(self) -> float | None:
        """The median ARI between the specifications that find structure."""
        rows = self.is_significant
        return _compute_pair_median(self.agreement.to_numpy()[np.ix_(rows, rows)])

    @property
    def confound_counts(self) -> pd.Series:
        """How many significant specifications each confound is the strongest in."""
        return self.specifications["strongest_confound"][self.is_significant].value_counts()

    @property
    def has_subtypes(self) -> bool:
        """Whether most specifications find structure that no confound explains, and agree."""
        is_supporting = self.is_significant & ~self.specifications["confounded"].to_numpy()
        ari = self.significant_ari
        agrees = ari is None or ari >= MIN_SUPPORTING_ARI
        return bool(is_supporting.mean() > MIN_SUPPORTING_SHARE and agrees)


def compute_multiverse(study: Study, parameters: MultiverseParameters) -> Multiverse:
    grid = resolve_grid(study, parameters)
    rows = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    if len(rows) > MAX_SPECIFICATIONS:
        raise InputError(
            t"The grid has {len(rows):,} specifications, and the limit is {MAX_SPECIFICATIONS}. "
            t"List fewer {Keyword('measures')}, {Keyword('methods')} or other choices."
        )
    runs = _run_specifications(
        study, [parameters.select_fields(SubtypeParameters, **row) for row in rows]
    )
    table = _build_specification_table(rows[: len(runs)], runs)
    agreement = pd.DataFrame(_compare_runs(runs), table.index, table.index.astype(str))
    return Multiverse(
        parameters=parameters,
        grid=grid,
        planned_count=len(rows),
        sample=_merge_samples(study, [run.sample for run in runs]),
        covariates=[
            name
            for name in runs[0].sample.covariate_names
            if all(name in run.sample.covariate_names for run in runs)
        ],
        specifications=table,
        agreement=agreement,
        choices=_compare_choices(table, agreement.to_numpy()),
    )


def resolve_grid(study: Study, parameters: MultiverseParameters) -> Grid:
    """Return each factor's values, with the defaults that suit `study`."""
    measures = get_measure_titles(study)
    for name in parameters.measures:
        if name not in measures:
            raise make_choice_error("measures", name, measures)
    has_sites = study.roles.site and study.scans[study.roles.site].nunique() > 1
    defaults = {
        "measures": DEFAULT_SERIES_MEASURES if study.series else tuple(measures)[:2],
        "harmonisations": ("none", "combat") if has_sites else ("none",),
    }
    return {
        factor: tuple(dict.fromkeys(getattr(parameters, name) or defaults[name]))
        for factor, name in FACTORS.items()
    }


@cache_partial_results("Running specifications")
def _run_specifications(
    study: Study, specifications: list[SubtypeParameters]
) -> Iterator[list[Run]]:
    """Yield the runs so far. Specifications that share their features are tested in parallel."""
    groups = groupby(specifications, lambda parameters: parameters.select_fields(FeatureParameters))
    tested = chain.from_iterable(_test_specifications(study, list(group)) for _, group in groups)
    runs = []
    for subtypes in track_progress(tested, "Running specifications", len(specifications)):
        runs.append(
            Run(
                sample=subtypes.sample,
                labels=subtypes.best_labels,
                structure_p=subtypes.structure_p,
                null_count=len(subtypes.structure.null_statistics) if subtypes.structure else 0,
                confound=subtypes.strongest_confound,
                is_confounded=find_explaining_confound(subtypes.associations) is not None,
            )
        )
        yield runs


def _test_specifications(study: Study, specifications: list[SubtypeParameters]) -> list[Subtypes]:
    with listen_to_progress(None):
        searches = [cluster_candidates(study, parameters) for parameters in specifications]
        tests = [
            partial(
                run_structure_test,
                search.embedding.points,
                search.sample.units,
                search.candidates,
                NULL_SET_COUNT,
                search.seed,
                compute_noise_strata(search.sample),
            )
            for search in searches
        ]
        unit_bytes = 16 * len(searches[0].sample.scans) ** 2  # two distance matrices
        structures = map_parallel(
            operator.call, tests, "Clustering null data", unit_bytes, backend="processes"
        )
        return [
            replace(search, structure=structure)
            for search, structure in zip(searches, structures, strict=True)
        ]


def _build_specification_table(rows: list[dict], runs: list[Run]) -> pd.DataFrame:
    p = np.array([run.structure_p for run in runs], float)
    q = correct_fdr(p)
    best_k = np.array([max(run.labels.max() + 1, 1) for run in runs])
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="specification")).assign(
        n_clusters=np.where(q <= ALPHA, best_k, 1),
        structure_p=p,
        q=q,
        strongest_confound=[run.confound for run in runs],
        confounded=[run.is_confounded for run in runs],
        best_k=best_k,
        n_null_sets=[run.null_count for run in runs],
        n_scans=[len(run.labels) for run in runs],
    )


def _compare_runs(runs: list[Run]) -> np.ndarray:
    """Return the ARI of each pair of runs on their common scans; NaN if either has no split."""
    agreement = np.eye(len(runs))
    for (row, first), (column, second) in combinations(enumerate(runs), 2):
        indices = second.sample.scans.get_indexer(first.sample.scans)
        ari = np.nan
        if min(first.labels.max(), second.labels.max()) > 0:
            ari = compute_ari(first.labels[indices >= 0] + 1, second.labels[indices[indices >= 0]])
        agreement[row, column] = agreement[column, row] = ari
    return agreement


def _compare_choices(table: pd.DataFrame, agreement: np.ndarray) -> pd.DataFrame:
    """Compare the pairs of specifications that differ in one factor alone.

    A pair's change is 0 if neither finds structure, 1 if only one does, and else 1 - ARI.
    """
    codes = np.column_stack([pd.factorize(table[factor])[0] for factor in FACTORS])
    differs = codes[:, None] != codes
    is_significant = (table["q"] <= ALPHA).to_numpy()
    flips = is_significant[:, None] != is_significant
    changes = np.where(np.outer(is_significant, is_significant), 1 - agreement.clip(0), flips)
    rows = {}
    for index, factor in enumerate(FACTORS):
        if (pairs := differs[..., index] & (differs.sum(axis=-1) == 1)).any():
            mean_ari = pd.Series(agreement[pairs]).mean()
            rows[factor] = changes[pairs].mean(), flips[pairs].mean(), mean_ari
    columns = ["influence", "reversed_share", "mean_ari"]
    choices = pd.DataFrame.from_dict(rows, "index", float, columns).rename_axis("choice")
    return choices.sort_values("influence", ascending=False, kind="stable")


def _merge_samples(study: Study, samples: list[Sample]) -> Sample:
    """Return the first sample, extended to the scans that only other samples have."""
    scans = study.scans.index
    scans = scans[np.any([scans.isin(sample.scans) for sample in samples], axis=0)]
    if scans.equals(samples[0].scans):
        return samples[0]
    first = samples[0]
    return replace(
        build_sample(study, scans=scans),
        label=first.label and get_variable(study, first.label.column, scans),
        covariates=tuple(
            get_variable(study, name, scans)
            for name in first.covariate_names
            if name in study.scans
        ),
        exclusions={scan: why for scan, why in first.exclusions.items() if scan not in scans},
        removes_site=first.removes_site,
        incomplete_count=first.incomplete_count,
        complete_count=first.complete_count,
    )


def _compute_pair_median(matrix: np.ndarray) -> float | None:
    values = matrix[np.triu_indices(len(matrix), 1)]
    return float(np.nanmedian(values)) if np.isfinite(values).any() else None
