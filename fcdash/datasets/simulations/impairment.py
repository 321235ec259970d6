"""A cohort from health to Alzheimer's disease, like that of the density clustering paper.

Each region follows its network's signal. A diagnosis changes how strongly some networks are
coupled on average, and modulates other couplings over the scan. People show their group's
pattern to different degrees, and a few have a random pattern.
"""

import numpy as np
import pandas as pd

from fcdash.datasets.simulations import SimulatedStudy, cohort

GROUPS = {"Control": 35, "Early MCI": 34, "Late MCI": 34, "Alzheimer's": 29}
N_REGIONS, N_VOLUMES, TR = 200, 135, 3.0
PASS_BAND_HZ = (0.01, 0.1)
HUB = "Default"
# Per group: the networks coupled to the hub, and those whose coupling to it is modulated.
STATIC_NETWORKS = [
    ("Control", "Salience"),
    ("Control", "Visual"),
    ("Somatomotor", "Visual"),
    ("Somatomotor", "Salience"),
]
DYNAMIC_NETWORKS = STATIC_NETWORKS[2:] + STATIC_NETWORKS[:2]
N_ATYPICAL = 5
STAGE_SD = 0.16  # of a person's position between neighbouring stages
MODULATION_PERIOD_VOLUMES = 96


def simulate_study(seed: int = 0) -> SimulatedStudy:
    rng = np.random.default_rng(seed)
    regions = cohort.build_region_table(N_REGIONS)
    network, networks = pd.factorize(regions["network"])
    static_mask = np.array([networks.isin(names) for names in STATIC_NETWORKS], float)
    dynamic_mask = np.array([networks.isin(names) for names in DYNAMIC_NETWORKS], float)
    hub = networks == HUB

    group = rng.permutation(np.repeat(np.arange(len(GROUPS)), list(GROUPS.values())))
    n_scans = len(group)
    stage = group + STAGE_SD * rng.standard_normal(n_scans)
    stage_weights = (
        1 - np.abs(stage.clip(0, len(GROUPS) - 1)[:, None] - np.arange(len(GROUPS)))
    ).clip(0)
    coupling, modulation = stage_weights @ static_mask, stage_weights @ dynamic_mask
    for scan in rng.choice(n_scans, N_ATYPICAL, replace=False):
        coupling[scan] = rng.permutation(coupling[scan]) * 1.5
        modulation[scan] = rng.permutation(modulation[scan]) * 1.5

    sources = np.linalg.qr(
        _simulate_band_limited_noise(rng, n_scans, len(networks) + 2)
    ).Q  # uncorrelated in a scan
    static_source, dynamic_source = sources[..., -1:], sources[..., -2:-1]
    phase = np.arange(N_VOLUMES) / MODULATION_PERIOD_VOLUMES + rng.random((n_scans, 1))
    sign = np.tanh(4 * np.sin(2 * np.pi * phase))[..., None]
    signals = sources[..., :-2] + 1.5 * (hub + coupling[:, None]) * static_source
    signals += 2.0 * (hub + modulation[:, None] * sign) * dynamic_source
    signals /= signals.std(axis=1, keepdims=True)
    loading = rng.uniform(0.8, 1.4, N_REGIONS)
    series = loading * signals[..., network] + _simulate_band_limited_noise(rng, n_scans, N_REGIONS)

    participants = cohort.simulate_participants(rng, np.array(list(GROUPS))[group])
    return SimulatedStudy(
        dict(zip(participants.index, series, strict=True)), participants, regions, TR
    )


def _simulate_band_limited_noise(
    rng: np.random.Generator, n_scans: int, n_signals: int
) -> np.ndarray:
    """Band-passed noise of unit variance, scans x volumes x signals."""
    k = np.arange(1, N_VOLUMES)
    frequencies_hz = k / (2 * N_VOLUMES * TR)
    k = k[(frequencies_hz >= PASS_BAND_HZ[0]) & (frequencies_hz <= PASS_BAND_HZ[1])]
    cosines = np.cos(np.pi * np.outer(np.arange(N_VOLUMES) + 0.5, k) / N_VOLUMES)
    return np.sqrt(2 / len(k)) * cosines @ rng.standard_normal((n_scans, len(k), n_signals))
