"""Family-wise error control of a contrast, by permutation or by sign flipping."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from fcdash.analyses.contrast.model import ModelInput, build_model_input, fit_model
from fcdash.analyses.contrast.parameters import ContrastParameters, ModelParameters
from fcdash.analyses.edge_views import FeatureView
from fcdash.analyses.group_effect import Design
from fcdash.errors import InputError, Keyword, ParameterError
from fcdash.formatting import format_list
from fcdash.methods.statistics import network_inference as nbs
from fcdash.methods.statistics.glm import ModelFit
from fcdash.runtime.memory import check_available_memory
from fcdash.runtime.progress import report_progress
from fcdash.runtime.stages import cache_partial_results, cache_result
from fcdash.study.model import Study

MIN_DISTINCT_PERMUTATIONS = 40  # for a two-sided p of 0.05, where each has a mirror image
N_TRIAL_PERMUTATIONS = 400
BYTES_PER_EXCEEDANCE = 30


@dataclass(frozen=True)
class FamilywiseResult:
    p: np.ndarray  # per feature; with the NBS, that of the edge's component
    null_maxima: np.ndarray  # per permutation: the largest statistic, extent or score
    observed_maximum: float
    resampling: str  # what was permuted, in words
    components: np.ndarray | None = None  # with the NBS, each edge's number; 0 for none


@dataclass(frozen=True)
class NullDistribution:
    exceedances: nbs.Exceedances
    resampling: str


def control_familywise_error(
    view: FeatureView, fit: ModelFit, parameters: ContrastParameters
) -> FamilywiseResult:
    correction, count = parameters.correction, parameters.permutations
    if correction != "max_t" and not view.has_edges:
        reason = f"it needs edges, and these are {view.noun}s. Use max-t or FDR."
        raise ParameterError("correction", correction, reason)
    if parameters.alpha * (count + 1) < 1:
        raise ParameterError("permutations", count, f"no p could reach {parameters.alpha:g}.")
    # One set of permutations serves the threshold-free NBS and every threshold from its lowest up.
    floor = None if correction == "max_t" else float(nbs.TFNBS_HEIGHTS[0])
    if floor and correction == "nbs":
        floor = min(floor, parameters.threshold)
    arguments = view.study, parameters.select_fields(ModelParameters), count, parameters.seed, floor
    if correction == "tfnbs":
        return _compute_tfnbs(*arguments)
    null = _compute_null_distribution(*arguments)
    if correction == "max_t":
        maxima = null.exceedances.maxima
        p = nbs.compute_fwer_p(np.abs(fit.r), maxima)
        observed = fit.convert_r_to_statistic(np.abs(fit.r).max())
        return FamilywiseResult(
            p, fit.convert_r_to_statistic(maxima), float(observed), null.resampling
        )
    threshold = float(fit.convert_t_to_r(parameters.threshold))
    components = nbs.find_components(fit.r, view.endpoints, threshold)
    extents = np.where(components > 0, np.bincount(components)[components], 0)
    maxima = nbs.compute_max_extents(null.exceedances, view.endpoints, threshold)
    p = nbs.compute_fwer_p(extents, maxima)
    return FamilywiseResult(p, maxima, int(extents.max()), null.resampling, components)


@cache_result("Integrating over thresholds")
def _compute_tfnbs(
    study: Study, parameters: ModelParameters, count: int, seed: int, floor: float | None
) -> FamilywiseResult:
    null = _compute_null_distribution(study, parameters, count, seed, floor)
    fit, endpoints = (
        fit_model(study, parameters).contrast,
        build_model_input(study, parameters).view.endpoints,
    )
    assert fit is not None
    thresholds = fit.convert_t_to_r(nbs.TFNBS_HEIGHTS)
    scores = nbs.compute_tfnbs_scores(fit.r, endpoints, thresholds)
    batches = nbs.iter_max_tfnbs_scores(null.exceedances, endpoints, thresholds)
    maxima = np.concatenate(list(_track_batches(batches, "Integrating over thresholds", count)))
    p = nbs.compute_fwer_p(scores, maxima)
    return FamilywiseResult(p, maxima, float(scores.max()), null.resampling)


@cache_partial_results("Permuting")
def _compute_null_distribution(
    study: Study, parameters: ModelParameters, count: int, seed: int, floor: float | None
) -> Iterator[NullDistribution]:
    """Yield the maxima and statistics beyond a t of `floor`: of one batch, then of all draws."""
    model_input, effect = build_model_input(study, parameters), fit_model(study, parameters)
    design, rng = effect.design, np.random.default_rng(seed)
    assert effect.contrast is not None
    model, values = design.build_model(), design.average_rows(model_input.view.features.values)
    if floor:
        check_available_memory(
            BYTES_PER_EXCEEDANCE * count * values.shape[1] * np.exp(-(floor**2) / 2) / floor,
            f"The NBS of {values.shape[1]:,} edges",
            t"Use fewer {Keyword('permutations')}.",
        )
    if design.variance == "pooled":
        permutations, resampling = _draw_permutations(model_input, design, count, rng)
        batches = model.iter_permuted(values, permutations)
    else:
        n_units = design.units.max() + 1
        _check_permutation_count(model_input, design, 2 ** min(int(n_units), 30))
        batches = model.iter_sign_flipped(values, rng.choice(np.int8([-1, 1]), (count, n_units)))
        resampling = "sign flips of each independent unit's residuals (a wild bootstrap)"
    r_floor = float(effect.contrast.convert_t_to_r(floor)) if floor else np.inf
    if len(first_batch := next(batches)) < count:
        yield NullDistribution(nbs.collect_exceedances([first_batch], r_floor), resampling)
    batches = _track_batches(chain([first_batch], batches), "Permuting", count)
    yield NullDistribution(nbs.collect_exceedances(batches, r_floor), resampling)


def _draw_permutations(
    model_input: ModelInput, design: Design, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, str]:
    sample = model_input.view.features.sample.take(design.first_scans)
    label = model_input.label.take(design.first_scans)
    values = label.values if label.is_continuous and label.values is not None else label.codes
    permutations = sample.permute_indices(values, max(count, N_TRIAL_PERMUTATIONS), rng)
    _, cells = np.unique(design.matrix[:, : design.n_effects], return_inverse=True, axis=0)
    n_distinct = len({row.tobytes() for row in cells[permutations[:N_TRIAL_PERMUTATIONS]]})
    _check_permutation_count(model_input, design, n_distinct)
    scheme = sample.get_permutation_scheme(values)
    return permutations[:count], f"permutations of the adjusted {design.term}, {scheme}"


def _check_permutation_count(model_input: ModelInput, design: Design, n_distinct: int) -> None:
    if n_distinct >= MIN_DISTINCT_PERMUTATIONS:
        return
    sample = model_input.view.features.sample
    blocks = [
        variable.column for variable in (sample.family, sample.person, sample.site) if variable
    ]
    constraint = f" that respect {format_list(blocks)}" if blocks else ""
    raise InputError(
        t"{design.term} has only {n_distinct} distinct permutations{constraint}, too few to reach "
        t"p = 0.05. Set {Keyword('correction')} to fdr, or add scans."
    )


def _track_batches(batches: Iterable[np.ndarray], label: str, total: int) -> Iterator[np.ndarray]:
    completed_count = 0
    for batch in batches:
        yield batch
        completed_count += len(batch)
        report_progress(label, completed_count, total)
