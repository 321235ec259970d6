"""Studies for the hierarchy and reliability tests."""

import numpy as np
import pandas as pd

import fcdash


def make_table_study(values=None, **columns):
    """A feature table, by default of noise, with participants columns named for their roles."""
    scans = pd.DataFrame({name: list(c) for name, c in columns.items()}).astype("str")
    scans = scans.rename(index="scan{}".format)
    if values is None:
        values = np.random.default_rng(0).standard_normal((len(scans), 10))
    table = pd.DataFrame(values, scans.index).add_prefix("f")
    return fcdash.load(tables={"table": table}, participants=scans)
