"""Write this directory's simulated files: python data/make.py"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat
from scipy.signal import lfilter

from fcdash.datasets.simulations.cohort import build_region_table, simulate_participants

DATA_DIRECTORY = Path(__file__).parent
N_VOLUMES, N_REGIONS, TR = 120, 20, 2.0


def simulate_series(rng, networks, is_patient):
    """Regions follow their network; in patients, half of the networks also move together."""
    network_signals = rng.normal(size=(N_VOLUMES, networks.max() + 1))
    network_signals[:, ::2] += 1.5 * is_patient * rng.normal(size=(N_VOLUMES, 1))
    noisy = network_signals[:, networks] + 0.8 * rng.normal(size=(N_VOLUMES, N_REGIONS))
    return lfilter([1], [1, -0.5], noisy, axis=0).round(2)


def write_study(directory, rng):
    atlas = build_region_table(N_REGIONS)
    participants = simulate_participants(rng, np.repeat(["Control", "Patient"], 12)).rename_axis(
        "participant_id"
    )
    (directory / "timeseries").mkdir(parents=True, exist_ok=True)
    for person, diagnosis in participants["diagnosis"].items():
        values = simulate_series(rng, pd.factorize(atlas["network"])[0], diagnosis == "Patient")
        scan = pd.DataFrame(values, columns=atlas["name"].tolist())
        file = directory / "timeseries" / f"{person}_task-rest_timeseries.tsv"
        scan.to_csv(file, sep="\t", index=False)
    thickness = rng.normal(2.5, 0.1, (len(participants), N_REGIONS)).round(2)
    pd.DataFrame(thickness, participants.index, atlas["name"]).to_csv(
        directory / "thickness.tsv", sep="\t"
    )
    participants.to_csv(directory / "participants.tsv", sep="\t")
    atlas.to_csv(directory / "regions.tsv", sep="\t", index=False)
    (directory / "task-rest_timeseries.json").write_text(json.dumps({"RepetitionTime": TR}) + "\n")
    return scan


def write_formats(directory, scan):
    directory.mkdir(exist_ok=True)
    values = scan.to_numpy()
    header = "\t".join(f"#{number}" for number in range(1, N_REGIONS + 1))
    np.savetxt(directory / "cpac.1D", values, "%.2f", "\t", header=header, comments="")
    np.savetxt(directory / "afni.netts", values.T, "%.2f", "\t")
    savemat(directory / "ROISignals_dpabi.mat", {"ROISignals": values})
    timed = scan.set_axis(pd.Index(np.arange(N_VOLUMES) * TR, name="time"))
    timed.to_csv(directory / "spreadsheet.csv", sep=";", decimal=",")


if __name__ == "__main__":
    write_formats(
        DATA_DIRECTORY / "formats",
        write_study(DATA_DIRECTORY / "simulated", np.random.default_rng(0)),
    )
