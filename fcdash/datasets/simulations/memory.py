"""Two groups whose coupling differs beneath long memory, as in the nonfractal paper.

Memory varies by region and person but not by group. It adds variance to Pearson's r, and attenuates
it where two regions' memory parameters differ. Nonfractal connectivity removes both effects.
"""

import numpy as np
import pandas as pd

from fcdash.datasets.simulations import SimulatedStudy, cohort
from fcdash.methods.connectivity.fractal import add_long_memory

GROUPS = {"Control": 31, "Alzheimer's": 31}
N_REGIONS, N_VOLUMES, TR = 116, 160, 2.0
AFFECTED_NETWORKS = ("Default", "Control")  # networks with regions that patients couple less
LOADING_REDUCTION = 0.18  # of those regions' loading on their network


def simulate_study() -> SimulatedStudy:
    rng = np.random.default_rng(0)
    regions = cohort.build_region_table(N_REGIONS)
    network, networks = pd.factorize(regions["network"])
    diagnosis = rng.permutation(np.repeat(list(GROUPS), list(GROUPS.values())))
    is_affected = regions["network"].isin(AFFECTED_NETWORKS).to_numpy() & (
        np.arange(N_REGIONS) % 2 == 0
    )
    mean_loading = rng.uniform(0.7, 1.1, N_REGIONS)
    mean_d = rng.uniform(0.3, 0.7, len(networks))[network] + rng.normal(0, 0.1, N_REGIONS)

    participants = cohort.simulate_participants(rng, diagnosis)
    series = {}
    for scan, is_patient in zip(participants.index, diagnosis != "Control", strict=True):
        loading = (
            mean_loading
            * rng.normal(1, 0.1, N_REGIONS)
            * (1 - LOADING_REDUCTION * (is_affected & is_patient))
        )
        signals = rng.standard_normal((N_VOLUMES, len(networks)))
        signals += 0.4 * rng.standard_normal((N_VOLUMES, 1))
        activity = loading * signals[:, network] + rng.standard_normal((N_VOLUMES, N_REGIONS))
        series[scan] = add_long_memory(activity, rng.normal(mean_d, 0.25).clip(0, 1.2))
    return SimulatedStudy(series, participants, regions, TR)
