"""How a sample's people are distributed over scanners and sessions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fcdash.features.sample import Sample
from fcdash.features.variables import Variable
from fcdash.methods.statistics.reliability import encode_combinations


@dataclass(frozen=True)
class RepeatDesign:
    """Integer codes per scan."""

    person: np.ndarray
    site: np.ndarray  # -1 where unknown
    scanner: np.ndarray  # `site` numbered from 0, with all unknown sites as one scanner
    session: np.ndarray | None

    @property
    def has_repeats(self) -> bool:
        """Whether there are several people, and some have several scans."""
        return 1 < self.person.max() + 1 < len(self.person)

    @property
    def site_sizes(self) -> np.ndarray:
        return np.bincount(self.site[self.site >= 0])

    @property
    def is_travelling(self) -> bool:
        """Whether most pairs of scans of one person come from different scanners."""
        person_sizes = np.bincount(self.person)
        cell_sizes = np.bincount(encode_combinations(self.person, self.scanner))
        return bool(person_sizes @ (person_sizes - 1) > 2 * cell_sizes @ (cell_sizes - 1))

    @property
    def rater_name(self) -> str:
        """The factor that distinguishes a person's scans: scanner, else session, else order."""
        if self.is_travelling:
            return "scanners"
        sessions = self.person if self.session is None else self.session
        varies = encode_combinations(self.person, sessions).max() > self.person.max()
        return "sessions" if varies else "a person's successive scans"

    @property
    def rater(self) -> np.ndarray:
        codes = {"scanners": self.scanner, "sessions": self.session}.get(self.rater_name)
        if codes is None:
            return pd.Series(self.person).groupby(self.person).cumcount().to_numpy()
        return encode_combinations(codes)


def build_repeat_design(sample: Sample) -> RepeatDesign:
    site = sample.site.codes if sample.site else np.full(len(sample.scans), -1)
    session = sample.session.codes if sample.session else None
    return RepeatDesign(sample.people, site, encode_combinations(site), session)


def list_demographics(sample: Sample) -> list[Variable]:
    """List age and sex, where they vary among these scans."""
    variables = filter(None, map(sample.confounds.get, ("age", "sex")))
    return [variable for variable in variables if variable.n_levels > 1]
