"""Simulated cohorts in which the label has no effect of its own, unless one is planted.

Each has the label `group`, and a continuous `score` that follows it. A planted effect is a signal
that some regions share:

- "label": in patients, a third of the regions of every network, slow, and switched on and off;
- "networks": in patients, two whole networks;
- "subtypes": in every second family whatever its label, a third of the regions.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.signal import butter, lfilter, sosfiltfilt

import fcdash

NETWORK_COUNT = 5
BURN_IN = 30  # volumes
BLOCK_LENGTH = 45  # volumes for which the planted signal is on, and then off
EFFECT_AMPLITUDE = 1.5  # of the planted signal, relative to a region's noise


@dataclass
class Cohort:
    """One row per scan. Columns that start with an underscore are hidden from fcdash."""

    scans: pd.DataFrame
    region_count: int = 30
    options: dict = field(default_factory=dict)


def make_people(rng, control_count, patient_count):
    count = control_count + patient_count
    is_patient = rng.permutation(np.arange(count) < patient_count)
    columns = {
        "_person": np.arange(count),
        "_family": np.arange(count),
        "_patient": is_patient,
        "_score_noise": rng.normal(0, 0.4, count),
        "age": rng.uniform(20, 60, count).round(1),
        "sex": rng.choice(["F", "M"], count),
        "mean_fd": rng.lognormal(-2, 0.35, count).round(4),
    }
    defaults = {"_volumes": 150, "_censored": 0.0, "_global": 0.0, "_tr": 2.0, "_filtered": False}
    return pd.DataFrame(columns | defaults, [f"P{person:03}" for person in range(count)])


def repeat_scans(people, part):
    scans = people.loc[people.index.repeat(2)]
    scans.index = [f"{name}_{part}{number}" for name in people.index for number in (1, 2)]
    return scans


def make_unequal_groups(rng):
    return Cohort(make_people(rng, 90, 6))


def make_unequal_length(rng, region_count=30):
    scans = make_people(rng, 30, 30)
    return Cohort(scans.assign(_volumes=np.where(scans["_patient"], 110, 150)), region_count)


def make_unequal_censoring(rng):
    scans = make_people(rng, 30, 30)
    return Cohort(scans.assign(_censored=0.15 * scans["_patient"]))


def make_two_runs(rng):
    return Cohort(repeat_scans(make_people(rng, 15, 15), "run"))


def make_twins(rng):
    pairs = make_people(rng, 15, 15)
    scans = pairs.loc[pairs.index.repeat(2)].assign(_person=np.arange(60))
    scans["mean_fd"] = rng.lognormal(-2, 0.35, 60).round(4)
    scans["Family_ID"] = [f"F{family:02}" for family in scans["_family"]]
    return Cohort(scans.set_axis([f"P{person:03}" for person in range(60)]))


def make_two_visits(rng):
    scans = repeat_scans(make_people(rng, 30, 30), "visit")
    second_visits = scans.index[1::2]
    scans.loc[second_visits, "age"] += 1
    changed = rng.choice(second_visits, rng.integers(1, 4), replace=False)
    scans.loc[changed, "_patient"] = ~scans.loc[changed, "_patient"]
    return Cohort(scans)


def make_confounded_sites(rng):
    scans = make_people(rng, 45, 45)
    shares = np.where(scans["_patient"].to_numpy()[:, None], [0.8, 0.1, 0.1], [0.2, 0.4, 0.4])
    sites = (rng.random((len(scans), 1)) > shares.cumsum(axis=1)).sum(axis=1).clip(max=2)
    return Cohort(scans.assign(site=np.array(list("ABC"))[sites], _site=sites))


def make_unequal_acquisition(rng):
    scans = make_people(rng, 40, 40)
    is_second = rng.random(len(scans)) < np.where(scans["_patient"], 0.7, 0.3)
    tr = np.where(is_second, 1.0, 2.0)
    return Cohort(
        scans.assign(site=np.where(is_second, "B", "A"), TR=tr, _tr=tr, _filtered=is_second)
    )


def make_confounded_motion(rng):
    scans = make_people(rng, 50, 50)
    scans["mean_fd"] += 0.08 * scans["_patient"]
    return Cohort(scans.assign(_global=np.sqrt(2 * scans["mean_fd"])))


def make_extreme_scans(rng):
    scans = make_people(rng, 100, 100)
    scans.loc[rng.choice(scans.index, rng.integers(1, 3), replace=False), "_global"] = 6.0
    return Cohort(scans)


def make_skewed_global_level(rng):
    scans = make_people(rng, 100, 100)
    return Cohort(scans.assign(_global=rng.lognormal(-0.6, 0.5, len(scans))))


def make_balanced(rng):
    return Cohort(make_people(rng, 30, 30))


def make_unequal_repeats(rng):
    people = make_people(rng, 20, 20)
    counts = np.where(people["_patient"], rng.integers(2, 5, 40), 1)
    scans = people.loc[people.index.repeat(counts)]
    runs = scans.groupby("_person").cumcount() + 1
    return Cohort(scans.set_axis([f"{name}_run{run}" for name, run in runs.items()]))


def make_small_sites(rng):
    scans = make_people(rng, 40, 40)
    sites = np.repeat(np.arange(10), [30, 20, 10, 6, 4, 3, 3, 2, 1, 1])
    return Cohort(scans.assign(site=[f"S{site}" for site in sites], _site=sites))


def make_missing_covariate(rng):
    cohort = make_confounded_motion(rng)
    cohort.scans.loc[rng.random(len(cohort.scans)) < 0.35, "mean_fd"] = np.nan
    return cohort


def make_confounded_age(rng):
    scans = make_people(rng, 40, 40)
    scans["age"] += 15 * scans["_patient"]
    return Cohort(scans.assign(_global=np.sqrt(scans["age"] / 100)))


def make_noisier_patients(rng):
    scans = make_people(rng, 70, 20)
    return Cohort(scans.assign(_volumes=np.where(scans["_patient"], 80, 240)))


DESIGNS = {
    "unequal_groups": make_unequal_groups,
    "unequal_length": make_unequal_length,
    "unequal_length_100": lambda rng: make_unequal_length(rng, 100),
    "unequal_censoring": make_unequal_censoring,
    "two_runs": make_two_runs,
    "twins": make_twins,
    "two_visits": make_two_visits,
    "confounded_sites": make_confounded_sites,
    "unequal_acquisition": make_unequal_acquisition,
    "confounded_motion": make_confounded_motion,
    "extreme_scans": make_extreme_scans,
    "skewed_global_level": make_skewed_global_level,
}
FURTHER_DESIGNS = {  # run with at most 40 seeds
    "balanced": make_balanced,
    "unequal_repeats": make_unequal_repeats,
    "small_sites": make_small_sites,
    "missing_covariate": make_missing_covariate,
    "confounded_age": make_confounded_age,
    "noisier_patients": make_noisier_patients,
}
DESIGNS |= FURTHER_DESIGNS
# Where every measure is checked, and not only Pearson's.
MEASURE_DESIGNS = "unequal_length", "unequal_length_100", "unequal_censoring", "unequal_acquisition"


def simulate_study(design, seed, effect=None):
    """Return a study of `design`; `effect` names what is planted, if anything."""
    rng = np.random.default_rng([seed, *design.encode()])
    cohort = DESIGNS[design](rng)
    scans, region_count = cohort.scans, cohort.region_count
    networks = np.arange(region_count) % NETWORK_COUNT
    shape = len(scans), NETWORK_COUNT, region_count
    family, person, site = rng.normal(0, 0.12, (3, *shape))
    series = {}
    for name, scan in scans.to_dict("index").items():
        loadings = 0.7 * (np.arange(NETWORK_COUNT)[:, None] == networks)
        loadings += family[scan["_family"]] + 0.6 * person[scan["_person"]]
        if "_site" in scan:
            loadings += site[scan["_site"]]
        has_effect = scan["_family"] % 2 if effect == "subtypes" else scan["_patient"]
        series[name] = simulate_series(rng, scan, loadings, has_effect and effect)
    table = scans.filter(regex="^[^_]").assign(
        group=np.where(scans["_patient"], "Patient", "Control"),
        score=(10 * (scans["_patient"] + scans["_score_noise"])).round(2),
    )
    regions = pd.DataFrame({"name": [f"R{index + 1}" for index in range(region_count)]})
    regions["network"] = [f"Network {network + 1}" for network in networks]
    options = {"label": "group", "tr": None if "TR" in table else 2.0} | cohort.options
    return fcdash.load(series, table.rename_axis("scan"), regions=regions, **options)


def simulate_series(rng, scan, loadings, effect):
    volume_count, region_count = scan["_volumes"], loadings.shape[1]

    def draw_autoregression(column_count, coefficient=0.4):
        coefficient **= scan["_tr"] / 2
        noise = rng.normal(size=(volume_count + BURN_IN, column_count))
        return lfilter([np.sqrt(1 - coefficient**2)], [1, -coefficient], noise, axis=0)[BURN_IN:]

    series = draw_autoregression(NETWORK_COUNT) @ loadings + draw_autoregression(region_count)
    series += scan["_global"] * draw_autoregression(1)
    if effect == "subtypes":
        series[:, : region_count // 3] += EFFECT_AMPLITUDE * draw_autoregression(1)
    elif effect == "networks":
        is_affected = np.arange(region_count) % NETWORK_COUNT < 2
        series[:, is_affected] += EFFECT_AMPLITUDE * draw_autoregression(1)
    elif effect:
        is_on = (np.arange(volume_count) + rng.integers(2 * BLOCK_LENGTH)) // BLOCK_LENGTH % 2
        signal = EFFECT_AMPLITUDE * is_on[:, None] * draw_autoregression(1, 0.8)
        series[:, : region_count // 3] += signal
    if scan["_filtered"]:
        band_pass = butter(2, [0.01, 0.1], "bandpass", fs=1 / scan["_tr"], output="sos")
        series = sosfiltfilt(band_pass, series, axis=0)
    while np.isnan(series[:, 0]).mean() < scan["_censored"]:
        start = rng.integers(volume_count)
        series[start : start + rng.integers(2, 7)] = np.nan
    return series
