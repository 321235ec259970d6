"""The slow steps: the linkage tree, and the agreement of every cut with permuted labels."""

from dataclasses import dataclass

import numpy as np

from fcdash.analyses.hierarchy.parameters import TreeParameters
from fcdash.errors import InputError
from fcdash.features.preparation import prepare_features
from fcdash.features.sample import Sample
from fcdash.methods.clustering.distances import compute_distances
from fcdash.methods.clustering.linkage import (
    Tree,
    build_tree,
    compute_ari_curves,
    reorder_distances,
)
from fcdash.methods.statistics.permutations import (
    PermutationScheme,
    compute_permutation_p,
    permute_codes,
)
from fcdash.runtime.hashing import compute_hash
from fcdash.runtime.memory import check_available_memory
from fcdash.runtime.progress import track_progress
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

ALPHA = 0.01
MAX_MATRIX_ROWS = 150  # the resolution of the drawn distance matrix
PERMUTATION_BATCH_SIZE = 1000
MAX_INLINE_SCANS = 300  # larger studies are computed in a background job


@dataclass(frozen=True)
class LinkageResult:
    key: str  # identifies the tree and its sample in cache keys
    tree: Tree
    distances: np.ndarray  # in dendrogram order, downsampled to MAX_MATRIX_ROWS
    sample: Sample
    notes: tuple[str, ...]
    methods: tuple[str, ...]


@dataclass(frozen=True)
class AgreementCurve:
    """Index k - 2 of each array is for the cut into k clusters."""

    ari: np.ndarray
    null_99: np.ndarray
    p: np.ndarray
    scheme: str  # how the label was permuted


@cache_result("Building the tree", slow=lambda study, _: len(study.scans) > MAX_INLINE_SCANS)
def compute_linkage(study: Study, parameters: TreeParameters) -> LinkageResult:
    features = prepare_features(study, parameters)
    n_scans = len(features.scans)
    if n_scans < 3:
        raise InputError(f"A tree needs at least 3 scans, and there are only {n_scans} here.")
    check_available_memory(
        20 * n_scans**2, f"The tree of {n_scans:,} scans", "Filter the study to fewer scans."
    )
    distances = compute_distances(features.values)
    if not distances.any():
        raise InputError("Every scan has the same values on these features. Choose other features.")
    tree = build_tree(distances, parameters.linkage)
    return LinkageResult(
        key=compute_hash(tree, features.sample),
        tree=tree,
        distances=reorder_distances(distances, tree, MAX_MATRIX_ROWS),
        sample=features.sample,
        notes=features.notes,
        methods=features.methods,
    )


@cache_result(
    "Permuting labels",
    slow=lambda linkage, codes, max_k, count, *_: (
        count * len(linkage.tree.order) > 1000 * MAX_INLINE_SCANS
    ),
)
def compute_agreement_curves(
    linkage: LinkageResult,
    codes: dict[str, np.ndarray],
    max_k: int,
    permutation_count: int,
    seed: int,
    is_restricted: bool,
) -> dict[str, AgreementCurve]:
    """Score each cut against the `codes` of each column, in one job."""
    options = max_k, permutation_count, seed, is_restricted
    return {column: _compute_agreement_curve(linkage, codes[column], *options) for column in codes}


def _compute_agreement_curve(
    linkage: LinkageResult,
    codes: np.ndarray,
    max_k: int,
    permutation_count: int,
    seed: int,
    is_restricted: bool,
) -> AgreementCurve:
    """Unrestricted permutations ignore people and sites."""
    rng, sample = np.random.default_rng(seed), linkage.sample
    permute = sample.permute if is_restricted else permute_codes
    ari = compute_ari_curves(linkage.tree, codes[None], max_k)[0]
    batch_sizes = np.diff([*range(0, permutation_count, PERMUTATION_BATCH_SIZE), permutation_count])
    null = np.vstack(
        [
            compute_ari_curves(linkage.tree, permute(codes, batch_size, rng), max_k)
            for batch_size in track_progress(batch_sizes, "Permuting labels", len(batch_sizes))
        ]
    )
    scheme = sample.get_permutation_scheme(codes) if is_restricted else PermutationScheme.FREE
    return AgreementCurve(
        ari=ari,
        null_99=np.quantile(null, 1 - ALPHA, axis=0, method="higher"),
        p=np.array(list(map(compute_permutation_p, ari, null.T, strict=True))),
        scheme=scheme.value,
    )
