"""The `Sample`: scans with their design, and its permutations."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from fcdash.errors import InputError
from fcdash.features.variables import (
    Variable,
)
from fcdash.formatting import format_count, format_list
from fcdash.methods.statistics.association import compute_explained_fraction
from fcdash.methods.statistics.permutations import (
    PermutationScheme,
    permute_indices,
    select_permutation_scheme,
)

MIN_CONFOUNDED_FRACTION = 0.3  # of a label's variance that site explains


@dataclass(frozen=True, eq=False)
class Sample:
    """Scans with their design. Every array has one entry per scan, and codes count from 0."""

    scans: pd.Index
    people: np.ndarray  # a scan of no known person is a person of its own
    units: np.ndarray  # independent units: a family, or people who share a duplicate scan
    acquisitions: np.ndarray  # duplicates share a code
    person: Variable | None = None
    family: Variable | None = None
    site: Variable | None = None  # the strata
    session: Variable | None = None
    label: Variable | None = None
    covariates: tuple[Variable, ...] = ()
    exclusions: dict[str, str] = field(default_factory=dict)  # scan -> reason, after "Excluded"
    # Those known of age, sex, motion, volume_count and mean_connectivity.
    confounds: dict[str, Variable] = field(default_factory=dict)
    default_covariates: tuple[str, ...] = ()
    is_reference: np.ndarray | None = None  # the control group that adjustments are fitted on
    removes_site: bool = False  # whether site effects are removed from the features
    incomplete_count: int = 0  # scans excluded for a missing covariate
    complete_count: int = 0  # those left by that exclusion, before any later one

    @property
    def n_people(self) -> int:
        return int(self.people.max()) + 1

    @property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @property
    def is_duplicate(self) -> np.ndarray:
        """Whether each scan is identical to an earlier one."""
        return pd.Index(self.acquisitions).duplicated()

    @property
    def site_codes(self) -> np.ndarray | None:
        return self.site.codes if self.site else None

    @property
    def reference_mask(self) -> np.ndarray:
        return np.zeros(len(self.scans), bool) if self.is_reference is None else self.is_reference

    @property
    def fitting_mask(self) -> np.ndarray:
        """The reference group, or all scans without one."""
        return np.ones(len(self.scans), bool) if self.is_reference is None else self.is_reference

    @property
    def variables(self) -> list[Variable]:
        """The site, confounds and covariates."""
        return [*filter(None, [self.site]), *self.confounds.values(), *self.covariates]

    @property
    def covariate_names(self) -> list[str]:
        return [covariate.column for covariate in self.covariates]

    @property
    def covariate_matrix(self) -> np.ndarray:
        """Scans x design columns, without an intercept."""
        columns = [covariate.to_matrix() for covariate in self.covariates]
        return np.hstack([np.empty((len(self.scans), 0)), *columns])

    @property
    def notes(self) -> list[str]:
        """One sentence for each reason for exclusion, and for each imputed covariate."""
        scans_by_reason: dict[str, list[str]] = {}
        for scan, reason in self.exclusions.items():
            scans_by_reason.setdefault(reason, []).append(scan)
        notes = [
            f"Excluded {format_count(len(scans), 'scan')} {reason}: {format_list(scans)}."
            for reason, scans in scans_by_reason.items()
        ]
        return notes + [
            f"{covariate.column} is missing for {format_count(count, 'scan')}, and was imputed."
            for covariate in self.covariates
            if (count := (covariate.codes < 0).sum())
        ]

    @property
    def caveats(self) -> list[str]:
        """What every answer on this sample must say; `Analysis.run` adds it to the headline."""
        caveats = []
        if self.incomplete_count:
            count, total = self.complete_count, self.complete_count + self.incomplete_count
            caveats.append(f"Only {count:,} of {total:,} scans have complete covariates.")
        if (
            self.removes_site
            and self.site
            and self.label
            and self.is_confounded_with_site(self.label)
        ):
            site, label = self.site.column, self.label.column
            caveats.append(
                f"{site} and {label} cannot be separated: {site} largely determines {label}, so "
                "removing one also removes much of the other."
            )
        return caveats

    def is_confounded_with_site(self, label: Variable) -> bool:
        """Return whether site explains so much of `label` that the two cannot be separated."""
        if not self.site or label.column in (self.site.column, self.person and self.person.column):
            return False
        values = label.values if label.is_continuous else label.codes
        assert values is not None
        return compute_explained_fraction(values, self.site.codes) >= MIN_CONFOUNDED_FRACTION

    def take(self, rows: np.ndarray) -> Self:
        """Return the scans at `rows` (a mask or indices), as for a fold, recording no exclusion."""
        return replace(
            self,
            scans=self.scans[rows],
            people=renumber_codes(self.people[rows]),
            units=renumber_codes(self.units[rows]),
            acquisitions=self.acquisitions[rows],
            person=self.person and self.person.take(rows),
            family=self.family and self.family.take(rows),
            site=self.site and self.site.take(rows),
            session=self.session and self.session.take(rows),
            label=self.label and self.label.take(rows),
            covariates=tuple(covariate.take(rows) for covariate in self.covariates),
            confounds={name: variable.take(rows) for name, variable in self.confounds.items()},
            is_reference=None if self.is_reference is None else self.is_reference[rows],
        )

    def exclude(self, mask: np.ndarray, reason: str) -> Self:
        """Return the sample without the scans in `mask`; `reason` completes "Excluded 3 scans"."""
        if not mask.any():
            return self
        if mask.all():
            raise InputError(f"No scan is left: the last {len(mask):,} were excluded {reason}.")
        exclusions = self.exclusions | dict.fromkeys(self.scans[mask], reason)
        return replace(self.take(~mask), exclusions=exclusions)

    def permute_indices(
        self, values: np.ndarray, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return `count` x scans donor indices that permute `values` within the design."""
        return permute_indices(values, count, rng, **self._blocks)

    def permute(self, values: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return `count` x scans permutations of `values` (codes or floats) within the design."""
        return values.take(self.permute_indices(values, count, rng))

    def get_permutation_scheme(self, values: np.ndarray) -> PermutationScheme:
        return select_permutation_scheme(values, **self._blocks)

    @property
    def _blocks(self) -> dict[str, np.ndarray | None]:
        people = self.people if self.person else None
        family = self.units if self.n_units < self.n_people else None
        return {"person": people, "family": family, "site": self.site_codes}


def renumber_codes(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_inverse=True)[1]
