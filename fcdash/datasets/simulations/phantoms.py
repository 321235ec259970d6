"""Travelling phantoms: four people who visit every scanner once a year.

Two of the three sites change scanner in the last year. Thickness carries a modest scanner offset,
and FA one large enough on the new scanners to outweigh the person. Connectivity carries almost
none, but two scans of one person have high motion.
"""

import numpy as np
import pandas as pd

from fcdash.datasets.simulations import SimulatedStudy, cohort

AGES = {"P1": 52, "P2": 59, "P3": 36, "P4": 39}
YEARS = {"P1": (1, 2), "P2": (1, 2, 3), "P3": (1, 2, 3), "P4": (3,)}
SCANNERS = {1: "ABC", 2: "ABC", 3: "ADE"}  # by year
HIGH_MOTION_SCANS = {"P3_year1_C": 0.62, "P3_year3_D": 0.74}  # mean displacement, mm
N_REGIONS, N_VOLUMES, N_SOURCES, TR = 268, 208, 12, 2.0
GYRI = """bankssts caudalanteriorcingulate caudalmiddlefrontal cuneus entorhinal fusiform
    inferiorparietal inferiortemporal isthmuscingulate lateraloccipital lateralorbitofrontal lingual
    medialorbitofrontal middletemporal parahippocampal paracentral parsopercularis parsorbitalis
    parstriangularis pericalcarine postcentral posteriorcingulate precentral precuneus
    rostralanteriorcingulate rostralmiddlefrontal superiorfrontal superiorparietal superiortemporal
    supramarginal frontalpole temporalpole transversetemporal insula"""
PAIRED_TRACTS = "ACR ALIC CGC CGH CR CST EC FXST IC IFO PCR PLIC PTR RLIC SCR SFO SLF SS UNC"
MIDLINE_TRACTS = "BCC CC FX GCC MCP SCC"


def simulate_study() -> SimulatedStudy:
    rng = np.random.default_rng(0)
    visits = [
        (f"{person}_year{year}_{scanner}", person, f"Scanner {scanner}", f"Year {year}", age)
        for person, age in AGES.items()
        for year in YEARS[person]
        for scanner in SCANNERS[year]
    ]
    scans = pd.DataFrame(visits, columns=["scan", "person", "scanner", "session", "age"])
    scans = scans.set_index("scan").astype({"age": float})
    scans["mean_fd"] = rng.lognormal(-2.1, 0.3, len(scans)).round(3)
    scans.loc[list(HIGH_MOTION_SCANS), "mean_fd"] = list(HIGH_MOTION_SCANS.values())

    gyri = [f"{side}_{gyrus}_thickness" for side in ("lh", "rh") for gyrus in GYRI.split()]
    tracts = [tract + side for tract in PAIRED_TRACTS.split() for side in ("", "-L", "-R")]
    tracts += MIDLINE_TRACTS.split()
    tables = {
        "thickness": _simulate_table(rng, scans, gyri, 2.55, 0.11, [0, 0.7, -0.3, 0.5, -0.1]).round(
            3
        ),
        "FA": _simulate_table(rng, scans, tracts, 0.52, 0.02, [0, 0.3, -0.4, 2.6, 2.4]).round(4),
    }
    regions = cohort.build_region_table(N_REGIONS)
    return SimulatedStudy(_simulate_series(rng, scans, regions), scans, regions, TR, tables)


def _simulate_table(
    rng: np.random.Generator,
    scans: pd.DataFrame,
    names: list[str],
    mean: float,
    between_person_sd: float,
    offsets: list[float],
) -> pd.DataFrame:
    """Simulate a feature table; `offsets` are per scanner, in units of `between_person_sd`."""

    def draw_effect(groups: pd.Series, global_sd: float) -> np.ndarray:
        codes = pd.factorize(groups)[0]
        group_count = codes.max() + 1
        return rng.normal(rng.normal(0, global_sd, (group_count, 1)), 1, (group_count, len(names)))[
            codes
        ]

    values = 3 * rng.standard_normal(len(names)) + draw_effect(scans["person"], 0.4)
    values += 0.15 * draw_effect(scans["person"] + scans["session"], 0.6)
    values += 0.3 * draw_effect(scans["scanner"], 0) + 0.4 * draw_effect(
        scans.index.to_series(), 0.25
    )
    values += np.array(offsets)[pd.factorize(scans["scanner"], sort=True)[0], None]
    return pd.DataFrame(mean + between_person_sd * values, scans.index, names)


def _simulate_series(
    rng: np.random.Generator, scans: pd.DataFrame, regions: pd.DataFrame
) -> dict[str, np.ndarray]:
    """Simulate regions as mixtures of network signals, person-specific sources and motion."""
    networks = pd.get_dummies(regions["network"]).to_numpy(float).T
    person_loadings = {person: rng.normal(0, 0.2, (N_SOURCES, N_REGIONS)) for person in AGES}
    series = {}
    for scan, person, motion in scans[["person", "mean_fd"]].itertuples():
        motion_loadings = rng.normal(0, 1.1 * motion, (2, N_REGIONS))
        mixing = np.vstack(
            [0.9 * networks, person_loadings[person], motion_loadings, np.eye(N_REGIONS)]
        )
        white_noise = rng.standard_normal((N_VOLUMES + 1, len(mixing)))
        series[scan] = (white_noise[1:] + white_noise[:-1]) @ mixing
    return series
