"""The targets and the folds of a predictive analysis, both taken from its Sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from fcdash.errors import InputError
from fcdash.features.sample import Sample
from fcdash.features.variables import Variable
from fcdash.methods.prediction.folds import (
    Fold,
    assign_stratified_folds,
    build_folds,
    subsample_fold,
)
from fcdash.methods.statistics.permutations import PermutationScheme

type Split = Literal["random", "site", "predefined", "holdout"]

MIN_SPLIT_UNITS = 5  # on each side of a hold-out, and in a regression's training set


@dataclass(frozen=True)
class Design:
    """Labelled scans, and the fold in which each is tested."""

    sample: Sample
    label: Variable
    targets: np.ndarray  # per scan, an index into `class_names`, or a float for a regression
    assignment: np.ndarray  # repeats x scans; a hold-out tests fold 0 alone
    split: Split
    seed: int
    training_fraction: float = 1  # of each fold's training units, for a learning curve
    holdout: tuple[str, ...] = ()  # the conditions that selected the held-out scans

    @property
    def is_regression(self) -> bool:
        return self.targets.dtype.kind == "f"

    @property
    def metric(self) -> str:
        """The metric by which models are compared."""
        return "r" if self.is_regression else "auc"

    @property
    def chance(self) -> float:
        """The value of `metric` without any effect."""
        return 0 if self.is_regression else 0.5

    @cached_property
    def levels(self) -> np.ndarray:
        """Each class's code in the whole study, which fixes its colour."""
        return np.unique(self.label.codes)

    @property
    def class_names(self) -> list[str]:
        return [self.label.names[level] for level in self.levels]

    @property
    def n_classes(self) -> int:
        return len(self.levels)

    @property
    def strata(self) -> np.ndarray:
        return get_strata(self.targets)

    @cached_property
    def folds(self) -> list[Fold]:
        folds = build_folds(self.assignment, self.sample.units)
        if self.split == "holdout":
            folds = folds[:1]
        if self.training_fraction < 1:
            units, fraction = self.sample.units, self.training_fraction
            folds = [subsample_fold(f, self.strata, units, fraction, self.seed) for f in folds]
        return folds

    @property
    def n_folds(self) -> int:
        return len(self.folds) // len(self.assignment)

    @cached_property
    def test_rows(self) -> np.ndarray:
        """The scans that get a prediction: the held-out ones, or else all."""
        return self.folds[0].test if self.split == "holdout" else np.arange(len(self.targets))

    @cached_property
    def test_sample(self) -> Sample:
        return self.sample.take(self.test_rows)

    @property
    def test_targets(self) -> np.ndarray:
        return self.targets[self.test_rows]

    @property
    def training_rows(self) -> np.ndarray:
        """The scans that a final model is trained on: all that are not held out."""
        return self.folds[0].train if self.split == "holdout" else self.test_rows

    @property
    def n_people(self) -> int:
        """The number of participants, counting those who share a duplicate scan once."""
        return len(np.unique(self.sample.people[~self.sample.is_duplicate]))

    @property
    def permutation_scheme(self) -> PermutationScheme:
        return self.sample.get_permutation_scheme(self.targets)

    @cached_property
    def is_determined_by_site(self) -> bool:
        """Whether the label is constant within every site, yet is not the site column."""
        site = self.sample.site
        if site is None or site.column == self.label.column:
            return False
        schemes = PermutationScheme.WITH_SITE, PermutationScheme.ACROSS_SITES
        return self.permutation_scheme in schemes

    def format_class(self, code: int) -> str:
        return self.label.format_level(self.class_names[code])

    def make_permutation_rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, 1])  # independent of the folds' stream

    def permute_targets(self, count: int) -> np.ndarray:
        return self.sample.permute(self.targets, count, self.make_permutation_rng())

    def assign_folds(self, strata: np.ndarray, n_repeats: int) -> np.ndarray:
        """Return a new assignment stratified by `strata`, unless the folds are fixed."""
        if self.split != "random":
            return self.assignment
        units, sites = self.sample.units, self.sample.site_codes
        return assign_stratified_folds(strata, units, self.n_folds, n_repeats, self.seed, sites)

    def replace_targets(self, targets: np.ndarray, n_repeats: int) -> Self:
        """Return the design with permuted `targets`, and folds stratified by them."""
        return replace(self, targets=targets, assignment=self.assign_folds(targets, n_repeats))

    def replace_covariates(self, covariates: Sequence[Variable]) -> Self:
        return replace(
            self, sample=mark_site_removal(replace(self.sample, covariates=tuple(covariates)))
        )

    def split_by_site(self) -> Self:
        """Return the leave-one-site-out design, or raise InputError if there is none."""
        site = self.sample.site
        if self.split == "holdout":
            raise InputError("A hold-out test trains once, so no site is left out in turn.")
        if site is None or not np.ptp(site.codes):
            raise InputError("Leaving one site out needs scans from at least two sites.")
        design = replace(self, assignment=site.codes[np.newaxis], split="site")
        check_training_sets(design)
        return design

    def split_training_scans(self, n_folds: int, n_repeats: int) -> Design:
        """Return a design of random folds over `training_rows`."""
        rows = self.training_rows
        sample, targets = self.sample.take(rows), self.targets[rows]
        assignment = assign_stratified_folds(
            get_strata(targets), sample.units, n_folds, n_repeats, self.seed, sample.site_codes
        )
        return Design(sample, self.label.take(rows), targets, assignment, "random", self.seed)


def mark_site_removal(sample: Sample) -> Sample:
    is_covariate = sample.site is not None and sample.site.column in sample.covariate_names
    return replace(sample, removes_site=sample.removes_site or is_covariate)


def get_strata(targets: np.ndarray) -> np.ndarray:
    return np.zeros(len(targets), int) if targets.dtype.kind == "f" else targets


def check_training_sets(design: Design) -> None:
    for fold in design.folds:
        scan = design.sample.scans[fold.test[0]]
        if not len(fold.train):
            raise InputError(
                "Every participant was also scanned at the test site, so the training set is empty."
            )
        if design.is_regression:
            if len(np.unique(design.sample.units[fold.train])) < MIN_SPLIT_UNITS:
                raise InputError(
                    f"The training set for {scan} has under {MIN_SPLIT_UNITS} participants."
                )
        elif len(missing := np.setdiff1d(design.targets, design.targets[fold.train])):
            raise InputError(
                f"The training set for {scan} has no scan of class "
                f"{design.class_names[missing[0]]!r}. Each class needs participants in at least "
                "two folds; when sites are the folds, at two sites."
            )
