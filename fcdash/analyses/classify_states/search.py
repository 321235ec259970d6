"""Cross-validation of static connectivity, of subsets of states and of state metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.preprocessing import (
    FoldPreprocessor,
    build_covariate_pipeline,
    remove_covariates,
)
from fcdash.analyses.prediction.validation import run_folds
from fcdash.features.measures import compute_measure
from fcdash.features.parameters import MeasureParameters
from fcdash.features.states.windows import WindowedScans
from fcdash.methods.prediction.folds import Fold, pool_scores
from fcdash.methods.prediction.nested import Classifier, predict_fold
from fcdash.methods.prediction.space import FeatureSpace, select_dtype
from fcdash.methods.states.assignment import WindowAssigner
from fcdash.methods.states.kmeans import split_by_set
from fcdash.methods.states.nested import FoldSearchResult, fit_group_states, search_fold
from fcdash.methods.states.sequences import count_dynamics
from fcdash.methods.states.solutions import fit_states, match_centroids
from fcdash.methods.states.span import add_gram, project_to_span
from fcdash.methods.states.windows import WindowSample
from fcdash.runtime.parallel import Backend, map_parallel
from fcdash.runtime.stages import cache_partial_results, cache_result
from fcdash.study.model import Study


@dataclass(frozen=True)
class OrderSearch:
    """Every fold's search at one order, with states numbered as in `centroids`."""

    centroids: np.ndarray  # the states of all scans, in group order; for display only
    subsets: np.ndarray  # folds x sizes x states
    merits: np.ndarray  # folds x sizes
    scores: list[np.ndarray]  # per fold, sizes x test scans x classes
    non_nested_merits: np.ndarray
    non_nested_scores: list[np.ndarray]

    @property
    def selected_subsets(self) -> np.ndarray:
        """Folds x states: the subset that the inner loop chose."""
        return self.subsets[np.arange(len(self.merits)), self.merits.argmax(axis=1)]


@cache_result("Searching subsets of states")
def search_designs(
    scans: WindowedScans, designs: list[Design], orders: tuple[int, ...]
) -> list[list[OrderSearch]]:
    """Return, for each design, the search at each order. Only the first has an inner loop."""
    sample = add_gram(scans.sample_windows())
    mean_windows = scans.average_windows()
    centroids = fit_group_states(sample, designs[0].targets, orders, designs[0].seed)
    projected, project = project_to_span(sample)
    search = partial(
        _search_fold,
        projected,
        project(mean_windows),
        designs,
        split_by_set(project(np.vstack(centroids)), centroids),
        orders,
    )
    tasks = [(index, fold) for index, design in enumerate(designs) for fold in design.folds]
    # Unprojected windows are too large to copy to a helper, and their products release the GIL.
    backend: Backend = "threads" if sample.gram is None else "processes"
    copied_bytes = 1 if sample.gram is None else 4 * projected.windows.nbytes  # and the pickle
    results = iter(
        list(map_parallel(search, tasks, "Searching folds", copied_bytes, backend=backend))
    )
    return [
        [
            *map(
                _collect_folds,
                centroids,
                zip(*islice(results, len(design.folds)), strict=True),
                strict=True,
            )
        ]
        for design in designs
    ]


@cache_partial_results("Classifying static connectivity")
def cross_validate_static(study: Study, design: Design) -> Iterator[np.ndarray]:
    """Yield the scores of the first repeat, and then of all."""
    edges = compute_measure(study, MeasureParameters(measure="pearson")).take(design.sample).values
    svm = Classifier(selection="all", seed=design.seed)
    pipeline = build_covariate_pipeline(design.sample)
    features = FoldPreprocessor(edges, design.sample, pipeline, dtype=select_dtype(edges))
    scores = []
    for assignment in filter(len, np.split(design.assignment, [1])):
        scores.append(run_folds(replace(design, assignment=assignment), features, [svm])[0].scores)
        yield np.concatenate(scores)


@cache_result("Classifying state metrics")
def cross_validate_state_metrics(
    scans: WindowedScans, design: Design, orders: tuple[int, ...]
) -> list[np.ndarray]:
    """Return, per order, scores from share, dwell and transitions among each fold's states."""
    fit = partial(_fit_training_states, scans.sample_windows(), orders, design.seed)
    fold_centroids = map_parallel(fit, design.folds, "Clustering folds")
    centroid_sets = [centroids for by_order in fold_centroids for centroids in by_order]
    sequences = scans.assign_states(WindowAssigner(centroid_sets, "euclidean"))[0]
    features = [
        count_dynamics(sequence, len(centroids)).to_features(scans.window)
        for sequence, centroids in zip(sequences, centroid_sets, strict=True)
    ]
    scores = []
    for index in range(len(orders)):
        tasks = list(zip(features[index :: len(orders)], design.folds, strict=True))
        fold_scores = map_parallel(partial(_score_fold, design), tasks, "Fitting folds")
        scores.append(pool_scores(design.folds, fold_scores))
    return scores


def _fit_training_states(
    sample: WindowSample, orders: Sequence[int], seed: int, fold: Fold
) -> list[np.ndarray]:
    is_training = np.isin(sample.scan, fold.train)
    training_sample = WindowSample(sample.windows[is_training], sample.scan[is_training])
    return fit_states(training_sample, orders, "euclidean", seed)


def _score_fold(design: Design, task: tuple[np.ndarray, Fold]) -> np.ndarray:
    (features, fold), svm = task, Classifier(selection="all", seed=design.seed)
    labels, units = design.targets[fold.train], design.sample.units
    space = FeatureSpace(remove_covariates(features, design.sample, fold.train))
    return predict_fold(space, fold, labels, units, design.n_classes, svm).scores


def _search_fold(
    sample: WindowSample,
    mean_windows: np.ndarray,
    designs: Sequence[Design],
    references: Sequence[np.ndarray],
    orders: Sequence[int],
    task: tuple[int, Fold],
) -> list[FoldSearchResult]:
    index, fold = task
    design, units = designs[index], designs[index].sample.units
    search = partial(search_fold, sample, mean_windows, design.targets, units, fold, orders)
    adjust = partial(remove_covariates, sample=design.sample, train=fold.train)
    results = search(design.seed, is_nested=index == 0, adjust=adjust)
    return [*map(_align_states, results, references, orders, strict=True)]


def _align_states(result: FoldSearchResult, reference: np.ndarray, order: int) -> FoldSearchResult:
    """Number a fold's states after the `reference` states of their own group."""
    groups = np.arange(len(reference)).reshape(-1, order)
    states = np.hstack([g[match_centroids(reference[g], result.centroids[g])] for g in groups])
    return replace(result, centroids=reference, subsets=result.subsets[:, states])


def _collect_folds(centroids: np.ndarray, results: Sequence[FoldSearchResult]) -> OrderSearch:
    return OrderSearch(
        centroids,
        subsets=np.array([result.subsets for result in results]),
        merits=np.array([result.merits for result in results]),
        scores=[result.scores for result in results],
        non_nested_merits=np.array([result.non_nested_merits for result in results]),
        non_nested_scores=[result.non_nested_scores for result in results],
    )
