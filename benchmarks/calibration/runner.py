"""Runs checks over designs and seeds, and keeps their rates in docs/validation/."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.calibration.designs import DESIGNS, FURTHER_DESIGNS, simulate_study
from fcdash.runtime.cache import clear_memory

RESULTS = Path(__file__).parents[2] / "docs/validation"


@dataclass(frozen=True)
class Check:
    """`run(study)` returns whether the analysis reports a finding, or that and its AUC."""

    name: str
    run: Callable
    designs: Sequence[str] = tuple(DESIGNS)
    seeds: int = 100  # 40 for a slow analysis
    effect_seeds: int = 10
    effect: str = "label"  # what `simulate_study` plants


def measure_rates(checks, design, max_seeds=None):
    """Return one row per check that takes `design`; checks share each simulated study."""
    checks = [check for check in checks if design in check.designs]
    max_seeds = max_seeds or (40 if design in FURTHER_DESIGNS else 100)
    outcomes = []
    for effect in None, *{check.effect for check in checks}:
        counts = [c.effect_seeds * (c.effect == effect) if effect else c.seeds for c in checks]
        for seed in range(min(max(counts, default=0), max_seeds)):
            study = simulate_study(design, seed, effect)
            for check in (check for check, n in zip(checks, counts, strict=True) if seed < n):
                outcome = check.run(study)
                is_finding, score = outcome if isinstance(outcome, tuple) else (outcome, None)
                outcomes.append((check.name, bool(effect), bool(is_finding), score))
            clear_memory()
    table = pd.DataFrame(outcomes, columns=["check", "effect", "is_finding", "score"])
    rows = []
    for name, runs in table.astype({"score": float}).groupby("check", sort=False):
        null, planted = runs[~runs["effect"]], runs[runs["effect"]]
        row = {"check": name, "design": design, "seeds": len(null)}
        row |= {"false_alarms": null["is_finding"].sum(), "mean_score": null["score"].mean()}
        rows.append(row | {"effect_seeds": len(planted), "detections": planted["is_finding"].sum()})
    return pd.DataFrame(rows).round(3)


def meets_criteria(rates):
    """At most 10% false alarms (15% under 100 seeds), a score at chance, and 80% detections."""
    limit = rates["seeds"].ge(100).map({True: 0.10, False: 0.15})
    return (
        rates["false_alarms"].le(limit * rates["seeds"])
        & rates["mean_score"].fillna(0.5).between(0.45, 0.55)
        & rates["detections"].ge(0.8 * rates["effect_seeds"])
    )
