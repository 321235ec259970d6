"""A multi-site cohort of controls and patients with three subtypes.

Each subtype has stronger connectivity within one network, and its own mean symptom score. Site and
age change connectivity by more, so the subtypes appear only after covariate removal.
"""

import numpy as np
import pandas as pd

from fcdash.datasets.simulations import SimulatedStudy, cohort

GROUP_SIZES = {"Control": 80, "A": 64, "B": 52, "C": 44}
SUBTYPE_NETWORKS = {"A": "Default", "B": "Somatomotor", "C": "Visual"}
MEAN_SYMPTOM_SCORES = {"Control": 8, "A": 34, "B": 26, "C": 19}
SITES = ("North", "East", "South", "West")
AGE_RANGE = (18, 65)
N_REGIONS, N_VOLUMES, TR = 100, 180, 2.0
# Shares of a region's variance.
NETWORK_SHARE, SUBTYPE_SHARE, SITE_SHARE, MAX_AGE_SHARE = 0.2, 0.16, 0.1, 0.16
INDIVIDUAL_SD = 0.02  # of each network's share


def simulate_study(seed: int = 0) -> SimulatedStudy:
    rng = np.random.default_rng(seed)
    regions = cohort.build_region_table(N_REGIONS)
    participants = _simulate_participants(rng)
    network_masks = pd.get_dummies(regions["network"], dtype=float).T
    *site_patterns, age_pattern = rng.choice([-1.0, 1.0], (len(SITES) + 1, N_REGIONS))

    series = {}
    for scan, subtype, site, age in participants[["true_subtype", "site", "age"]].itertuples():
        shares = rng.normal(NETWORK_SHARE, INDIVIDUAL_SD, len(network_masks))
        shares[network_masks.index == SUBTYPE_NETWORKS.get(subtype)] += SUBTYPE_SHARE
        loadings = np.vstack(
            [
                np.sqrt(shares)[:, None] * network_masks,
                np.sqrt(SITE_SHARE) * site_patterns[SITES.index(site)],
                np.sqrt(np.interp(age, AGE_RANGE, (0, MAX_AGE_SHARE))) * age_pattern,
            ]
        )
        # Orthonormal sources, so that each has exactly its share within a scan.
        sources = np.linalg.qr(_simulate_smooth_noise(rng, len(loadings))).Q * np.sqrt(N_VOLUMES)
        noise_sd = np.sqrt(1 - (loadings**2).sum(axis=0))
        series[scan] = sources @ loadings + noise_sd * _simulate_smooth_noise(rng, N_REGIONS)
    return SimulatedStudy(series, participants, regions, TR)


def _simulate_participants(rng: np.random.Generator) -> pd.DataFrame:
    subtypes = rng.permutation(np.repeat(list(GROUP_SIZES), list(GROUP_SIZES.values())))
    scan_count = len(subtypes)
    symptom_means = [MEAN_SYMPTOM_SCORES[subtype] for subtype in subtypes]
    diagnosis = np.where(subtypes == "Control", "Control", "Patient")
    return cohort.simulate_participants(rng, diagnosis).assign(
        age=rng.uniform(*AGE_RANGE, scan_count).round(1),
        site=rng.choice(SITES, scan_count),
        symptom_score=rng.normal(symptom_means, 6).clip(0).round(),
        iq=rng.normal(100, 15, scan_count).round(),
        true_subtype=subtypes,
    )


def _simulate_smooth_noise(rng: np.random.Generator, signal_count: int) -> np.ndarray:
    """Return volumes x signals of unit-variance moving-average noise."""
    white_noise = rng.standard_normal((N_VOLUMES + 1, signal_count))
    return 0.96 * white_noise[1:] + 0.28 * white_noise[:-1]
