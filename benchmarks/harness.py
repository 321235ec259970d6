"""Side-by-side timing of fcdash and the script that a user would write."""

import os
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

import pandas as pd


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    baseline: str = ""
    ratio: str = ""
    goal: str = ""
    met: bool | None = None


@contextmanager
def use_empty_workspace():
    """Give this process, and those that it starts, a cold cache."""
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, FCDASH_HOME=home):
        yield home


def time_best_run(function, budget=1.0):
    """The best time of up to five runs within the budget in seconds, and the result."""
    times = []
    while len(times) < 5 and sum(times) < budget:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_once(function):
    """The time of one run, for work that a second run would find cached."""
    return time_best_run(function, budget=1e-9)[0]


def update_csv(path, table, key):
    """Replace the stored rows whose `key` columns match a row of `table`, and keep the rest."""
    if path.exists():
        table = pd.concat([pd.read_csv(path), table]).drop_duplicates(key, keep="last")
    table.sort_values(key).to_csv(path, index=False)


def format_duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def compare_speed(work, ours, baseline, *, goal, check):
    """Time both; `check(our result, their result)` asserts that they agree."""
    our_time, our_result = time_best_run(ours)
    their_time, their_result = time_best_run(baseline)
    check(our_result, their_result)
    ratio = their_time / our_time
    return Row(
        work,
        format_duration(our_time),
        format_duration(their_time),
        f"{ratio:,.1f}x",
        f"{goal}x",
        ratio >= goal,
    )
