"""The reliability scores of a study's features, before and after harmonisation."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fcdash.analyses.group_effect import GroupEffect, fit_group_effect
from fcdash.analyses.reliability.design import RepeatDesign, build_repeat_design, list_demographics
from fcdash.analyses.reliability.parameters import ReliabilityParameters
from fcdash.errors import InputError, Keyword
from fcdash.features.model import Features
from fcdash.features.parameters import FeatureParameters
from fcdash.features.preparation import prepare_features
from fcdash.features.sample import Sample
from fcdash.features.variables import resolve_column_name
from fcdash.methods.clustering.distances import compute_distances
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.statistics.linear_model import TooFewScansError
from fcdash.methods.statistics.mixed_model import FTest, fit_scanner_model
from fcdash.methods.statistics.reliability import (
    Identification,
    Score,
    compute_discriminability,
    compute_feature_iccs,
    compute_icc,
    compute_person_over_scanner,
    identify_people,
)
from fcdash.runtime.memory import check_available_memory
from fcdash.runtime.progress import report_progress
from fcdash.runtime.stages import cache_result, call_with_preview
from fcdash.study.model import Study

MAX_FOLDS = 20  # of out-of-fold harmonisation
PAIR_TYPES = (
    "Same person, same scanner",
    "Same person, other scanner",
    "Other person, same scanner",
    "Other person, other scanner",
)
PERCENTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True)
class ReliabilityScores:
    scan_means: np.ndarray
    scanner_test: FTest | None
    untestable_reason: str  # why `scanner_test` is None
    feature_tests: GroupEffect | None  # of scanner, on every feature
    group_iccs: pd.DataFrame  # kind, name, n_scans, icc
    pair_distances: pd.DataFrame  # PERCENTILES of distance, by pair type
    # The remaining fields need people with repeated scans.
    feature_consistency: np.ndarray | None = None  # ICC(3,1)
    feature_agreement: np.ndarray | None = None  # ICC(1,1)
    identification: Identification | None = None
    discriminability: Score | None = None
    person_over_scanner: float | None = None  # mean over the travelling people
    n_travelling: int = 0
    dominant_factor: str | None = None  # "person" or "scanner"

    @property
    def n_differing(self) -> int | None:
        """The number of features that differ between scanners at a false discovery rate of 5%."""
        test = self.feature_tests and self.feature_tests.contrast
        return int((test.q <= ALPHA).sum()) if test else None

    @property
    def pooling_p(self) -> float | None:
        """The p of any scanner effect: the mean's or the lowest q, with Bonferroni's correction."""
        p_values = [self.scanner_test.p] if self.scanner_test else []
        if test := self.feature_tests and self.feature_tests.contrast:
            p_values.append(np.nanmin(test.q, initial=1))
        return float(min(1, len(p_values) * min(p_values))) if p_values else None

    @property
    def median_iccs(self) -> dict[str, float | None]:
        iccs, kinds = self.group_iccs["icc"].to_numpy(float), self.group_iccs["kind"]
        arrays = {
            "icc_person": iccs[kinds == "person"],
            "icc_scanner": iccs[kinds == "scanner"],
            "icc_feature": self.feature_consistency,
            "icc_feature_agreement": self.feature_agreement,
        }
        return {
            name: None if values is None or np.isnan(values).all() else float(np.nanmedian(values))
            for name, values in arrays.items()
        }


@dataclass(frozen=True)
class ReliabilityResult:
    parameters: ReliabilityParameters
    features: Features  # not harmonised
    design: RepeatDesign
    harmonisation: str  # the kind behind `after`
    before: ReliabilityScores
    after: ReliabilityScores | None  # None without two sites of two or more scans


def compute_reliability(study: Study, parameters: ReliabilityParameters) -> ReliabilityResult:
    if parameters.colour:
        resolve_column_name(study, parameters.colour, "colour")
    feature_parameters = parameters.select_fields(FeatureParameters, harmonise="none")
    features = prepare_features(study, feature_parameters)
    design = build_repeat_design(features.sample)
    if not design.has_repeats and np.count_nonzero(design.site_sizes) < 2:
        raise InputError(
            t"Reliability needs several people of whom some were scanned more than once, or "
            t"several scanners. Assign the {Keyword('person')} and {Keyword('site')} roles to the "
            t"participants columns that say so."
        )
    kind = "regress" if parameters.harmonise == "none" else parameters.harmonise
    before, after = compute_reliability_scores(study, feature_parameters, "none"), None
    if (design.site_sizes > 1).sum() > 1:
        after = call_with_preview(
            lambda: compute_reliability_scores(study, feature_parameters, kind), lambda: None
        )
    return ReliabilityResult(parameters, features, design, kind, before, after)


@cache_result(
    "Scoring reliability", slow=lambda study, *_: bool(study.series) or len(study.scans) > 150
)
def compute_reliability_scores(
    study: Study, parameters: FeatureParameters, harmonisation: str
) -> ReliabilityScores:
    features = prepare_features(study, parameters)
    values, design = features.values, build_repeat_design(features.sample)
    check_available_memory(
        4 * values.nbytes + 24 * len(values) ** 2,
        f"The reliability of {len(values):,} scans",
        "Filter the study to fewer scans.",
    )
    in_sample = out_of_fold = values
    if harmonisation != "none":
        report_progress("Harmonising", 0, 3)
        in_sample, out_of_fold = _harmonise_features(harmonisation, features)

    report_progress("Testing scanners", 1, 3)
    scan_means, distances = out_of_fold.mean(axis=1), compute_distances(in_sample)
    # Each fit biases the ICC upwards in one type of design and downwards in the other.
    icc_values = out_of_fold if design.is_travelling else in_sample
    scanner_test, untestable_reason = _test_scanner_means(scan_means, features.sample)
    scores = ReliabilityScores(
        scan_means=scan_means,
        scanner_test=scanner_test,
        untestable_reason=untestable_reason,
        feature_tests=_test_scanner_features(out_of_fold, features.sample),
        group_iccs=_compute_group_iccs(features.sample, icc_values),
        pair_distances=_compute_pair_percentiles(distances, design),
    )
    if not design.has_repeats:
        return scores
    report_progress("Comparing people", 2, 3)
    person, scanner = design.person, design.scanner
    fractions = compute_person_over_scanner(distances, person, scanner)
    identification = None
    if values.shape[1] > 2:
        identification = identify_people(in_sample, distances, person, scanner)
    return replace(
        scores,
        feature_consistency=compute_feature_iccs(icc_values, person, design.rater),
        feature_agreement=compute_feature_iccs(icc_values, person),
        identification=identification,
        discriminability=compute_discriminability(distances, person, scanner),
        person_over_scanner=float(fractions.mean()) if len(fractions) else None,
        n_travelling=len(fractions),
        dominant_factor=_find_dominant_factor(fractions),
    )


def _harmonise_features(kind: str, features: Features) -> tuple[np.ndarray, np.ndarray]:
    """Return the values under one fit that is blind to person, and under fits without each person.

    Holding a person out, or modelling them, makes their scans alike even in noise. Scores that
    compare people therefore use the first, and only the second models person.
    """
    from fcdash.features.transformers import SiteHarmoniser  # scikit-learn is slow to import

    values, sample = features.values, features.sample
    in_sample = SiteHarmoniser(kind, model_people=False).fit_transform(values, sample=sample)
    first_rows = np.unique(sample.units, return_index=True)[1]
    sites = build_repeat_design(sample).site[first_rows]
    folds = (np.argsort(sites, kind="stable").argsort() % MAX_FOLDS)[sample.units]
    out_of_fold = values.copy()
    for fold in range(folds.max() + 1):
        if not (is_held_out := folds == fold).all():
            model = SiteHarmoniser(kind).fit(values[~is_held_out], sample=sample.take(~is_held_out))
            held_out = sample.take(is_held_out)
            out_of_fold[is_held_out] = model.transform(values[is_held_out], sample=held_out)
    return in_sample, out_of_fold


def _test_scanner_means(scan_means: np.ndarray, sample: Sample) -> tuple[FTest | None, str]:
    """Return the scanner test on the scans of known site, or None and the reason."""
    if sample.site is None or not sample.site.n_levels:
        return None, "No column has the site role, so there are no scanners to compare."
    rows = sample.site.codes >= 0
    outer, inner = sample.people[rows], sample.session.codes[rows] if sample.session else None
    if sample.family:
        outer, inner = sample.units[rows], outer
    try:
        return fit_scanner_model(scan_means[rows], sample.site.codes[rows], outer, inner), ""
    except InputError as error:
        return None, str(error)


def _test_scanner_features(values: np.ndarray, sample: Sample) -> GroupEffect | None:
    """Test scanner on every feature, adjusted for age and sex unless people travel."""
    if sample.site is None or sample.site.n_levels < 2:
        return None
    is_travelling, rows = build_repeat_design(sample).is_travelling, sample.site.codes >= 0
    sample = sample.take(rows)
    covariates = () if is_travelling else tuple(list_demographics(sample))
    sample = replace(sample, label=sample.site, covariates=covariates)
    try:
        effect = fit_group_effect(values if rows.all() else values[rows], sample)
    except TooFewScansError:
        return None
    return effect if effect.contrast else None


def _find_dominant_factor(fractions: np.ndarray) -> str | None:
    """Return "person" or "scanner" if the t interval of the mean fraction excludes one half."""
    from scipy.special import stdtrit

    if (n_people := len(fractions)) < 3:
        return None
    margin = stdtrit(n_people - 1, 1 - ALPHA / 2) * fractions.std(ddof=1) / np.sqrt(n_people)
    if abs(fractions.mean() - 0.5) <= margin:
        return None
    return "person" if fractions.mean() > 0.5 else "scanner"


def _compute_group_iccs(sample: Sample, values: np.ndarray) -> pd.DataFrame:
    rows = []
    for kind, variable in (("person", sample.person), ("scanner", sample.site)):
        if variable:
            for code in np.flatnonzero(np.bincount(variable.codes[variable.codes >= 0]) > 1):
                ratings = values[variable.codes == code]
                rows.append((kind, variable.names[code], len(ratings), compute_icc(ratings)))
    return pd.DataFrame(rows, columns=["kind", "name", "n_scans", "icc"]).dropna()


def _compute_pair_percentiles(distances: np.ndarray, design: RepeatDesign) -> pd.DataFrame:
    is_other_person = design.person[:, None] != design.person
    is_other_scanner = design.scanner[:, None] != design.scanner
    pair_types = np.int8(2) * is_other_person + is_other_scanner
    pair_types[np.tri(len(distances), dtype=bool)] = -1
    names = PAIR_TYPES if is_other_scanner.any() else [name.split(",")[0] for name in PAIR_TYPES]
    rows = {
        name: np.percentile(pair_distances, PERCENTILES)
        for code, name in enumerate(names)
        if len(pair_distances := distances[pair_types == code])
    }
    return pd.DataFrame.from_dict(rows, "index", columns=[f"p{rank}" for rank in PERCENTILES])
