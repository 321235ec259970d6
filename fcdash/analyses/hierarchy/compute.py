"""The cut of a study's tree, its agreement with labels, and the checks for confounds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
import pandas as pd

from fcdash.analyses.group_effect import fit_group_effect
from fcdash.analyses.hierarchy.labels import (
    CROSS,
    encode_label,
    get_default_comparisons,
    get_default_label,
    is_scorable,
)
from fcdash.analyses.hierarchy.linkage import (
    ALPHA,
    AgreementCurve,
    LinkageResult,
    compute_agreement_curves,
    compute_linkage,
)
from fcdash.analyses.hierarchy.parameters import HierarchyParameters, TreeParameters
from fcdash.errors import ParameterError
from fcdash.features.embedding import EmbeddingParameters, compute_map_coordinates
from fcdash.features.preparation import prepare_features
from fcdash.features.sample import Sample
from fcdash.features.variables import Variable, resolve_column_name
from fcdash.methods.statistics.association import compute_explained_fraction
from fcdash.methods.validation.confounds import Association, compute_association
from fcdash.methods.validation.outliers import MIN_CLUSTER_UNITS
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

LENGTH_ALPHA = 0.05
MIN_LENGTH_FRACTION = 0.3  # of the volume count's variance that the label explains
MIN_GROUP_UNITS = 5  # on average, for a test of the groups' means
MAX_AUTOMATIC_K = 20  # without a label
CURVE_STEP = 300  # curves cover every k, or this many at a time in larger studies
MAX_OUTLIER_BRANCHES = 5
MIN_DOMINANT_FRACTION = 0.4  # of mean connectivity's variance that the clusters explain
MIN_CONFOUND_FRACTION = 0.05  # of a confound's variance that the label explains


@dataclass(frozen=True)
class AdjustedAgreement:
    """The label's agreement with a tree of features from which `covariates` were removed."""

    covariates: list[str]
    scan_count: int  # lower than the main tree's if covariates are incomplete
    k: int
    ari: float
    null_99: float
    p: float


@dataclass(frozen=True)
class HierarchyResult:
    parameters: HierarchyParameters
    linkage: LinkageResult
    k: int
    max_k: int  # the curves cover k = 2..max_k
    clusters: np.ndarray
    label: Variable | None  # the main label, if it is scorable or continuous
    labels: list[Variable]  # all requested labels, scorable or not
    curves: dict[str, AgreementCurve]  # by column of each scorable label
    unrestricted_curves: dict[str, AgreementCurve]
    associations: dict[str, Association]  # by column of each continuous label
    adjusted: AdjustedAgreement | None  # if a confound could produce or hide the agreement
    follows_length: bool  # whether unequal scan lengths can explain a significant agreement
    follows_site: bool  # whether the clusters follow a site that largely determines the label
    compute_map: Callable[[], np.ndarray]


def compute_hierarchy(study: Study, parameters: HierarchyParameters) -> HierarchyResult:
    if parameters.colour:
        resolve_column_name(study, parameters.colour, "colour")
    tree_parameters = parameters.select_fields(TreeParameters)
    linkage = compute_linkage(study, tree_parameters)
    scans = linkage.sample.scans
    label_name = parameters.label or get_default_label(study)
    names = get_default_comparisons(study) if parameters.compare is None else parameters.compare
    labels = [encode_label(study, label_name, scans)] if label_name else []
    labels += [encode_label(study, name, scans, "compare") for name in names if name]
    labels = list({label.column: label for label in labels}.values())
    main_label = labels[0] if label_name else None
    k = resolve_k(linkage, parameters.k, main_label)
    clusters, scorable = linkage.tree.cut(k), list(filter(is_scorable, labels))
    # Rounding up to a multiple lets most values of k share one cached curve.
    required_k = max([k, *(label.n_levels for label in scorable)])
    max_k = max(k, min(len(scans) - 1, ceil(required_k / CURVE_STEP) * CURVE_STEP))

    def compute_curves(is_restricted: bool) -> dict[str, AgreementCurve]:
        codes = {label.column: label.codes for label in scorable}
        count, seed = parameters.permutations, parameters.seed
        return compute_agreement_curves(linkage, codes, max_k, count, seed, is_restricted)

    curves, adjusted = compute_curves(is_restricted=True), None
    associations = {
        label.column: association
        for label in labels
        if (association := _test_continuous_label(linkage.sample, label, clusters, parameters))
    }
    if main_label and main_label.column not in curves | associations:
        main_label = None
    if main_label and (curve := curves.get(main_label.column)) and parameters.covariates is None:
        is_significant = curve.p[k - 2] <= ALPHA
        if names := _select_confounds(study, linkage.sample, main_label, clusters, is_significant):
            adjusted = _compute_adjusted_agreement(study, parameters, main_label, names, max_k)
    follows_length = False
    if main_label and (curve := curves.get(main_label.column)) and curve.p[k - 2] <= LENGTH_ALPHA:
        follows_length = _is_explained_by_length(study, tree_parameters, main_label)
    site_curve = curves.get(study.roles.site or "")
    follows_site = bool(
        main_label
        and main_label.column in curves.keys() & set(study.scans) - {study.roles.site}
        and site_curve
        and site_curve.p[k - 2] <= ALPHA
        and linkage.sample.is_confounded_with_site(main_label)
    )
    embedding = parameters.select_fields(EmbeddingParameters)
    return HierarchyResult(
        parameters=parameters,
        linkage=linkage,
        k=k,
        max_k=max_k,
        clusters=clusters,
        label=main_label,
        labels=labels,
        curves=curves,
        unrestricted_curves=compute_curves(is_restricted=False) if parameters.as_published else {},
        associations=associations,
        adjusted=adjusted,
        follows_length=follows_length,
        follows_site=follows_site,
        compute_map=partial(compute_map_coordinates, study, embedding),
    )


def _test_continuous_label(
    sample: Sample, label: Variable, clusters: np.ndarray, parameters: HierarchyParameters
) -> Association | None:
    if not label.is_continuous or label.values is None:
        return None
    rng, count = np.random.default_rng(parameters.seed), parameters.permutations
    return compute_association(
        label.values, clusters, lambda rows, ranks: sample.take(rows).permute(ranks, count, rng)
    )


def _select_confounds(
    study: Study, sample: Sample, label: Variable, clusters: np.ndarray, is_significant: bool
) -> list[str]:
    """Return the confounds that could produce the label's agreement, or else that could hide it.

    Site is not one, since labels are permuted within sites.
    """
    roles = study.roles
    if {roles.person, roles.site, roles.session, roles.family} & set(label.column.split(CROSS)):
        return []
    confounds = filter(None, map(sample.confounds.get, ("age", "sex", "motion")))
    names = [
        confound.column
        for confound in confounds
        if confound.column != label.column
        and _compute_association(confound, label.codes) >= MIN_CONFOUND_FRACTION
    ]
    if is_significant:
        return names
    mean = sample.confounds.get("mean_connectivity")
    is_dominant = mean and _compute_association(mean, clusters) >= MIN_DOMINANT_FRACTION
    return [*names, "mean_connectivity"] if is_dominant else []


@cache_result()
def _is_explained_by_length(study: Study, parameters: TreeParameters, label: Variable) -> bool:
    """Return whether the groups differ in scan length, but in no feature's mean.

    Shorter scans are noisier, which by itself puts them on branches of their own.
    """
    features = prepare_features(study, parameters)
    sample = features.sample
    length = sample.confounds.get("volume_count")
    if not length or sample.n_units < MIN_GROUP_UNITS * label.n_levels:
        return False
    if _compute_association(length, label.codes) < MIN_LENGTH_FRACTION:
        return False
    # The variance of a group of one unit is unknown, so the other groups decide.
    unit_counts = pd.Series(sample.units).groupby(label.codes).transform("nunique").to_numpy()
    rows = (label.codes >= 0) & (unit_counts > 1)
    if len(np.unique(label.codes[rows])) < 2:
        return False
    labelled = replace(sample, label=label, covariates=()).take(rows)
    test = fit_group_effect(features.values[rows], labelled).contrast
    return test is not None and not (test.q <= LENGTH_ALPHA).any()


def _compute_association(confound: Variable, groups: np.ndarray) -> float:
    values = confound.codes if confound.values is None else confound.values
    return compute_explained_fraction(values, groups)


def _compute_adjusted_agreement(
    study: Study,
    parameters: HierarchyParameters,
    label: Variable,
    covariates: list[str],
    max_k: int,
) -> AdjustedAgreement:
    linkage = compute_linkage(
        study, parameters.select_fields(TreeParameters, covariates=covariates)
    )
    scans = linkage.sample.scans
    label = encode_label(study, label.column, scans)
    k = resolve_k(linkage, parameters.k and min(parameters.k, len(scans)), label)
    max_k = min(max(max_k, k), len(scans))
    (curve,) = compute_agreement_curves(
        linkage, {label.column: label.codes}, max_k, parameters.permutations, parameters.seed, True
    ).values()
    ari, null_99, p = curve.ari[k - 2], curve.null_99[k - 2], curve.p[k - 2]
    return AdjustedAgreement(covariates, len(scans), k, ari, null_99, p)


def resolve_k(linkage: LinkageResult, k: int | None, label: Variable | None) -> int:
    """Return `k`; else a cluster per group of `label`; else the k at the largest merge gap.

    If every group has `MIN_CLUSTER_UNITS` people, smaller branches are outliers and do not count.
    """
    tree, people = linkage.tree, linkage.sample.people
    if k and k > len(people):
        raise ParameterError("k", k, f"there are only {len(people)} scans.")
    if k:
        return k
    if not (label and is_scorable(label)):
        return 2 + int(np.diff(tree.merges[-MAX_AUTOMATIC_K:, 2])[::-1].argmax())

    def count_large_groups(codes: np.ndarray) -> int:
        cells = np.unique(codes[codes >= 0] * len(people) + people[codes >= 0])
        return int((np.bincount(cells // len(people)) >= MIN_CLUSTER_UNITS).sum())

    n_groups = label.n_levels
    if count_large_groups(label.codes) < n_groups:
        return n_groups
    candidates = range(n_groups, n_groups + MAX_OUTLIER_BRANCHES + 1)
    return next((k for k in candidates if count_large_groups(tree.cut(k)) == n_groups), n_groups)


def choose_k(study: Study, parameters: TreeParameters, scans: pd.Index, label: str | None) -> int:
    """Return the k at which `hierarchy` would cut the tree of `parameters`."""
    name = label or get_default_label(study)
    variable = encode_label(study, name, scans) if name else None
    return resolve_k(compute_linkage(study, parameters), None, variable)
