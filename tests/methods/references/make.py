"""Writes the reference values beside this file, from simulated inputs that are stored with them.

Needs neuroCombat and pandas in Python, and Rscript with lmerTest. The tests need neither.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from neuroCombat import neuroCombat

LMER = """
d <- read.csv(file("stdin"), colClasses = c("numeric", rep("factor", 3)))
a <- anova(lmerTest::lmer(y ~ scanner + %s, d, control = lme4::lmerControl(
  optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10))))
cat(sprintf("%%.10g", c(a$F, a$NumDF, a$DenDF, a$Pr)))
"""
rng = np.random.default_rng(0)


def run_neurocombat():
    site = np.repeat(np.arange(3), [3, 6, 9])
    age = rng.normal(40 + 5 * site, 8).round(1)
    noise = rng.standard_normal((18, 8)) * rng.uniform(0.5, 2, (3, 8))[site]
    x = (noise + rng.normal(3, 1, (3, 8))[site] + np.outer(age, rng.normal(0, 0.05, 8))).round(3)
    design = pd.DataFrame({"site": site, "age": age})
    adjusted = neuroCombat(x.T, design[["site"]], "site")["data"].T
    age_preserved = neuroCombat(x.T, design, "site", continuous_cols=["age"])["data"].T
    return {
        "x": x,
        "site": site,
        "age": age,
        "plain": adjusted.round(8),
        "age_kept": age_preserved.round(8),
    }


def run_lmertest(n_people, n_scans, person_sd, session_sd):
    cells = np.sort(rng.choice(n_people * 12, n_scans, replace=False))
    person, session, scanner = np.unravel_index(cells, (n_people, 3, 4))
    y = 0.5 * scanner + rng.normal(0, person_sd, n_people)[person] + rng.standard_normal(n_scans)
    y = (y + rng.normal(0, session_sd, (n_people, 3))[person, session]).round(3)
    case = {"y": y, "scanner": scanner, "person": person, "session": session}
    for name, random in {"flat": "(1 | person)", "nested": "(1 | person / session)"}.items():
        table = pd.DataFrame({column: case[column] for column in list(case)[:4]})
        output = subprocess.check_output(
            ["Rscript", "-e", LMER % random], input=table.to_csv(index=False), text=True
        )
        case[name] = np.array(output.split(), float)
    return case


def save_cases(name, cases):
    lines = [json.dumps(case, default=np.ndarray.tolist) for case in cases]
    Path(__file__).with_name(name).write_text("\n".join(lines) + "\n")


save_cases("neurocombat.jsonl", [run_neurocombat()])
designs = [
    (4, 27, 2, 1),
    (8, 40, 1, 1.5),
    (6, 30, 3, 0),
    (6, 30, 0, 0),
    (5, 30, 0, 2),
    (3, 36, 9, 2),
]
save_cases("lmertest.jsonl", [run_lmertest(*design) for design in designs])
