"""Controls and patients who switch among five states, of which two differ between the groups."""

from dataclasses import dataclass

import numpy as np

from fcdash.datasets.simulations import SimulatedStudy, cohort

GROUPS = {"Control": 163, "Patient": 151}
N_REGIONS, N_VOLUMES, TR = 47, 158, 2.0
MEAN_DWELL_VOLUMES = 45  # volumes between two draws of a state, on average

# How each network follows a state's common signal, in the order of cohort.NETWORKS:
# visual, somatomotor, auditory, attention, salience, control, default.
COUPLING = np.array(
    [
        [1.1, 1.1, 1.1, 0.3, 0.0, 0.0, -0.3],  # sensory networks
        [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],  # independent networks
        [0.3, 0.0, 0.0, 1.0, 1.0, 0.5, -1.1],  # attention against the default network
        [-0.9, 0.0, 0.0, -0.4, 0.0, 1.1, 1.1],  # control with the default network
        [-0.8, 1.1, 0.8, 0.0, 1.0, -0.6, 0.3],  # movement and salience
    ]
)
# These states differ between the groups in occupancy and in connectivity.
INFORMATIVE_STATES = (0, 1)
OCCUPANCY = {"Control": [0.27, 0.16, 0.19, 0.19, 0.19], "Patient": [0.16, 0.27, 0.19, 0.19, 0.19]}
GROUP_EFFECT_SD, INDIVIDUAL_SD = 0.2, 0.2


@dataclass(frozen=True)
class GroundTruth:
    """The simulated series with their generating states."""

    diagnosis: np.ndarray
    series: np.ndarray  # scans x volumes x regions
    states: np.ndarray  # scans x volumes
    correlations: np.ndarray  # states x regions x regions, averaged over the scans


def simulate_ground_truth(
    groups: dict[str, int] = GROUPS, n_regions: int = N_REGIONS, seed: int = 0
) -> GroundTruth:
    rng = np.random.default_rng(seed)
    network = cohort.build_region_table(n_regions)["network"].factorize()[0]
    n_states, n_networks = COUPLING.shape
    # States x regions x signals: the state's common signal, then one signal for each network.
    network_loadings = np.tile(0.8 * np.eye(n_networks)[network], (n_states, 1, 1))
    mean_loadings = np.dstack([COUPLING[:, network], network_loadings])
    group_effect = np.zeros_like(mean_loadings)
    group_effect[INFORMATIVE_STATES, :, 1:] = GROUP_EFFECT_SD * rng.normal(
        size=network_loadings[INFORMATIVE_STATES, :].shape
    )

    diagnosis = np.repeat(list(groups), list(groups.values()))
    series, states, correlations = [], [], np.zeros((n_states, n_regions, n_regions))
    for group in diagnosis:
        severity = rng.normal(0.5 if group == "Patient" else -0.5, 0.4)
        loadings = (
            mean_loadings
            + severity * group_effect
            + rng.normal(0, INDIVIDUAL_SD, mean_loadings.shape[1:])
        )
        visit = np.cumsum(rng.random(N_VOLUMES) < 1 / MEAN_DWELL_VOLUMES)
        state = rng.choice(n_states, visit[-1] + 1, p=OCCUPANCY[group])[visit]
        signals = rng.normal(size=(N_VOLUMES, n_networks + 1))
        shared = np.einsum("trs,ts->tr", loadings[state], signals)
        scale = np.sqrt(1 + (loadings**2).sum(axis=-1))  # a state changes no region's variance
        series.append((shared + rng.normal(size=shared.shape)) / scale[state])
        states.append(state)
        covariance = loadings @ loadings.mT + np.eye(n_regions)
        correlations += covariance / (scale[:, :, None] * scale[:, None]) / len(diagnosis)
    return GroundTruth(diagnosis, np.array(series), np.array(states), correlations)


def simulate_study() -> SimulatedStudy:
    truth = simulate_ground_truth()
    participants = cohort.simulate_participants(np.random.default_rng(1), truth.diagnosis)
    series = dict(zip(participants.index, truth.series, strict=True))
    return SimulatedStudy(series, participants, cohort.build_region_table(N_REGIONS), TR)
