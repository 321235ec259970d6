"""Region tables and demographics for the simulations."""

from importlib.metadata import distribution

import numpy as np
import pandas as pd

# Seitzman et al. (2018). Located through package metadata: importing nilearn takes a second.
SEITZMAN_ATLAS_PATH = "nilearn/datasets/data/seitzman_2018_ROIs_300inVol_MNI_allInfo.txt"
NETWORKS = {
    "Visual": "Visual",
    "SomatomotorDorsal": "Somatomotor",
    "SomatomotorLateral": "Somatomotor",
    "Auditory": "Auditory",
    "DorsalAttention": "Attention",
    "VentralAttention": "Attention",
    "CinguloOpercular": "Salience",
    "Salience": "Salience",
    "FrontoParietal": "Control",
    "DefaultMode": "Default",
}


def build_region_table(region_count: int) -> pd.DataFrame:
    """Name, x, y, z and network of up to 268 regions in seven networks, network by network."""
    atlas = pd.read_csv(str(distribution("nilearn").locate_file(SEITZMAN_ATLAS_PATH)), sep=" ")
    atlas["network"] = pd.Categorical(
        atlas["netName"].map(NETWORKS), [*dict.fromkeys(NETWORKS.values())]
    )
    atlas = atlas.dropna().sort_values(["network", "x"])
    atlas = atlas.iloc[np.linspace(0, len(atlas) - 1, region_count).round().astype(int)]
    table = atlas[["x", "y", "z", "network"]].astype({"network": str}).reset_index(drop=True)
    prefix = table["network"] + np.where(table["x"] < 0, " L", " R")
    table.insert(0, "name", prefix + (table.groupby(prefix).cumcount() + 1).astype(str))
    return table


def simulate_participants(rng: np.random.Generator, diagnosis: np.ndarray) -> pd.DataFrame:
    """One person per scan; the diagnoses are matched for age, sex, site and motion."""
    n_scans = len(diagnosis)
    rank = pd.Series(diagnosis).groupby(diagnosis).cumcount()

    def draw_group_centred() -> np.ndarray:
        draws = pd.Series(rng.standard_normal(n_scans))
        return (draws - draws.groupby(diagnosis).transform("mean")).to_numpy()

    columns = {
        "diagnosis": diagnosis,
        "age": (72 + 6 * draw_group_centred()).round(1),
        "sex": np.array(["F", "M"])[rank % 2],
        "site": np.array(["North", "Central", "South"])[rank % 3],
        "mean_fd": np.exp(-2 + 0.4 * draw_group_centred()).round(3),
    }
    names = pd.Index([f"sub-{number:03}" for number in range(1, n_scans + 1)], name="scan")
    return pd.DataFrame(columns, names)
