"""The cached tests of a clustering: structure, subsamples and associations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import pandas as pd

from fcdash.features.embedding import Embedding
from fcdash.features.sample import Sample
from fcdash.features.variables import Variable
from fcdash.methods.clustering.base import (
    MAX_BATCH_SIZE,
    Clusterer,
    estimate_batch_bytes,
    split_batches,
)
from fcdash.methods.clustering.pairwise import is_searched_by_tree
from fcdash.methods.statistics.corrections import ALPHA, correct_holm
from fcdash.methods.statistics.permutations import PermutationScheme
from fcdash.methods.validation.confounds import (
    Association,
    compute_association,
    compute_uniform_share,
)
from fcdash.methods.validation.stability import cluster_subsample_batch, draw_subsamples
from fcdash.methods.validation.structure import Structure, build_structure_test
from fcdash.runtime.memory import check_available_memory
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.stages import cache_partial_results, cache_result

NULL_SET_COUNT = 199
MIN_PARTIAL_NULL_SETS = 19  # fewer cannot give p <= 0.05
SLOW_NULL_ROWS = 500  # beyond this, smaller batches give a partial result sooner
SUBSAMPLE_COUNT = 100
ASSOCIATION_PERMUTATION_COUNT = 999
ASSOCIATION_COLUMNS = [
    "role",
    "effect_size",
    "effect",
    "chance",
    "p",
    "set_by_site",
    "uniform_share",
]
MEAN_CONNECTIVITY = "mean_connectivity"
MIN_EXPLAINING_EFFECT = 0.5  # from this effect size, a confound is said to explain the clusters
EQUAL_EFFECT_MARGIN = 0.02  # within it, a confound and the label explain the clusters alike
MIN_UNIFORM_SHARE = 0.4  # of the clusters' difference, for mean connectivity to be a confound
SITE_SCHEMES = PermutationScheme.WITH_SITE, PermutationScheme.ACROSS_SITES


@dataclass(frozen=True)
class ExplainingConfound:
    """A confound that explains the clusters at least as well as the label."""

    column: str
    role: str
    follows_label: bool  # whether the clusters also follow the label, beyond site
    is_tied: bool  # whether the label's effect is as large


def check_distance_memory(points: np.ndarray, clusterer: Clusterer | None = None) -> None:
    """Raise InputError if `points` or `clusterer` need a distance matrix that would not fit."""
    if is_searched_by_tree(points.shape) and not (clusterer and clusterer.matrix_count):
        return
    operation = f"The distance matrix of {len(points):,} scans"
    check_available_memory(16 * len(points) ** 2, operation, "Filter the study to fewer scans.")


def compute_noise_strata(sample: Sample) -> np.ndarray | None:
    """Return codes of the scans that share a site and a similar amount of data, if those vary."""
    amounts = np.bincount(sample.units)[sample.units].astype(float)
    if (counts := sample.confounds.get("volume_count")) and counts.values is not None:
        amounts *= np.nan_to_num(counts.values, nan=1).clip(1)
    keys = [np.round(2 * np.log2(amounts / np.median(amounts)))]  # in half octaves
    if sample.site:
        keys.append(sample.site.codes)
    strata = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1]
    return strata if strata.any() else None


@cache_partial_results("Testing for structure")
def compute_structure(
    points: np.ndarray,
    units: np.ndarray,
    candidates: Sequence[Clusterer],
    seed: int,
    strata: np.ndarray | None = None,
) -> Iterator[Structure | None]:
    """Test the `candidates` against the unimodal null; None if there are too few units."""
    check_distance_memory(points, candidates[0])
    if (test := build_structure_test(points, units, candidates, strata)) is None:
        yield None
        return
    null_scores = []
    batch_size = MAX_BATCH_SIZE // 2 if len(points) > SLOW_NULL_ROWS else MAX_BATCH_SIZE
    for scores in map_parallel(
        partial(test.score_null, seed=seed),
        split_batches(NULL_SET_COUNT, test.null.shape, batch_size),
        "Clustering null data",
        estimate_batch_bytes(test.null.shape, candidates[0]),
    ):
        null_scores += list(scores)
        if len(null_scores) >= MIN_PARTIAL_NULL_SETS:
            yield test.compare_scores(np.array(null_scores))


@cache_result("Clustering subsamples")
def cluster_subsamples(
    points: np.ndarray, units: np.ndarray, clusterer: Clusterer, seed: int
) -> np.ndarray:
    """Return the labels of `SUBSAMPLE_COUNT` subsamples, subsamples x scans."""
    subsamples = map_parallel(
        partial(cluster_subsample_batch, points, clusterer),
        draw_subsamples(points, units, SUBSAMPLE_COUNT, np.random.default_rng(seed)),
        "Clustering subsamples",
        estimate_batch_bytes(points.shape, clusterer),
    )
    return np.vstack(list(subsamples))


def list_tested_variables(sample: Sample) -> dict[str, tuple[str, Variable]]:
    """Return the role and variable of each confound, covariate and the label, by column."""
    by_role = {"person": sample.person, "site": sample.site} | sample.confounds
    variables = {
        variable.column: (role, variable) for role, variable in by_role.items() if variable
    }
    for covariate in sample.covariates:
        variables.setdefault(covariate.column, ("covariate", covariate))
    design_columns = [variable.column for variable in (sample.person, sample.site) if variable]
    if sample.label and sample.label.column not in design_columns:
        variables[sample.label.column] = "label", sample.label
    return variables


def compute_associations(
    embedding: Embedding,
    sample: Sample,
    variables: Mapping[str, tuple[str, Variable]],
    labels: np.ndarray,
    seed: int,
) -> pd.DataFrame:
    """Return a row, with Holm's correction, for each of `variables` that can be tested."""
    rows = {}
    for name, (role, variable) in variables.items():
        values = get_tested_values(variable, role)
        if association := measure_association(sample, values, labels, seed, role):
            is_set_by_site = (
                role != "site" and sample.get_permutation_scheme(values) in SITE_SCHEMES
            )
            rows[name] = {"role": role, **asdict(association), "set_by_site": is_set_by_site}
    table = pd.DataFrame(list(rows.values()), pd.Index(rows, name="column"), ASSOCIATION_COLUMNS)
    table = table.assign(p=correct_holm(table["p"].to_numpy(float)), uniform_share=np.nan)
    is_shifted = (table["role"] == MEAN_CONNECTIVITY) & (table["p"] <= ALPHA)
    if is_shifted.any() and embedding.parameters.level != "graph":
        features = embedding.get_prepared_features().values
        table.loc[is_shifted, "uniform_share"] = compute_uniform_share(features, labels)
    return table.astype({"set_by_site": bool})


def get_tested_values(variable: Variable, role: str) -> np.ndarray:
    """Return a measurement's values, or else the codes of the variable's groups."""
    is_measurement = role not in ("person", "site", "sex", "label")
    if role == "label":
        is_measurement = variable.is_continuous
    return variable.values if is_measurement and variable.values is not None else variable.codes


def measure_association(
    sample: Sample, values: np.ndarray, labels: np.ndarray, seed: int, role: str = "label"
) -> Association | None:
    return compute_association(
        values,
        labels,
        partial(_permute_values, sample, seed),
        is_person=role == "person",
        is_relative=role == MEAN_CONNECTIVITY,
    )


@cache_result()
def _permute_values(
    sample: Sample, seed: int, is_tested: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Return permutations x tested scans, which clusterings with the same outliers share."""
    rng = np.random.default_rng(seed)
    return sample.take(is_tested).permute(values, ASSOCIATION_PERMUTATION_COUNT, rng)


def select_confounds(associations: pd.DataFrame) -> pd.DataFrame:
    """Return the significant associations other than the label's, the strongest first."""
    role, effect, chance, p, uniform_share, set_by_site = (
        associations[name].to_numpy()
        for name in ("role", "effect", "chance", "p", "uniform_share", "set_by_site")
    )
    is_confound, is_strong = (p <= ALPHA) & (role != "label"), effect >= MIN_EXPLAINING_EFFECT
    # Real clusters also differ somewhat in mean connectivity, and keep a person's scans together.
    is_confound &= is_strong | ~np.isin(role, [MEAN_CONNECTIVITY, "person"])
    # A difference in a few networks shifts the mean too, but is no global shift.
    is_confound &= ~(uniform_share < MIN_UNIFORM_SHARE)
    if (role[is_confound] == "site").any():
        is_confound &= ~set_by_site
    # A cause that explains the clusters ranks before mean connectivity, which it may well shift.
    order = np.lexsort([chance - effect, (role == MEAN_CONNECTIVITY) | ~is_strong])
    return associations.iloc[order[is_confound[order]]]


def find_explaining_confound(associations: pd.DataFrame) -> ExplainingConfound | None:
    """Return the strongest confound, if it explains the clusters at least as well as the label."""
    if (confounds := select_confounds(associations)).empty:
        return None
    strongest, label = confounds.iloc[0], associations[associations["role"] == "label"]
    label_effects = label.loc[(label["p"] <= ALPHA) & ~label["set_by_site"], "effect"]
    margin = strongest["effect"] - label_effects.to_numpy(float).max(initial=0)
    if strongest["effect"] < MIN_EXPLAINING_EFFECT or margin < -EQUAL_EFFECT_MARGIN:
        return None
    return ExplainingConfound(
        column=confounds.index[0],
        role=strongest["role"],
        follows_label=not label_effects.empty,
        is_tied=bool(margin <= EQUAL_EFFECT_MARGIN),
    )
