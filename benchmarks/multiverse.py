"""The default multiverse on ABIDE, against its specifications run one by one from a cold cache."""

import os
import time
from pathlib import Path

import fcdash
from benchmarks.harness import Row, format_duration, use_empty_workspace
from fcdash.analyses.multiverse.parameters import FACTORS
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.runtime.cache import clear_memory


def time_cold(analysis, study, **keywords):
    """Return the CPU seconds and the result of one run without any cached step."""
    clear_memory()
    with use_empty_workspace():
        start = time.process_time()
        result = analysis(study, **keywords)
        return time.process_time() - start, result


def measure_rows():
    if not (real_data := os.environ.get("FCDASH_REAL_DATA")):
        return
    directory = Path(real_data) / "abide"
    study = fcdash.load(
        directory / "rois_cc200.zip", directory / "Phenotypic_V1_0b_preprocessed1.csv"
    )
    seconds, result = time_cold(fcdash.run_multiverse, study)
    baseline = 0
    for row in result.table("specifications").to_dict("records"):
        keywords = {factor: row[factor] for factor in FACTORS}
        single_seconds, single = time_cold(fcdash.find_clusters, study, **keywords)
        p = single.summary["structure_p"]
        assert p == row["structure_p"] or min(p, row["structure_p"]) > ALPHA  # it stops early
        baseline += single_seconds
    work = "The default multiverse on ABIDE (CPU time), against 24 cold runs of `find_clusters`"
    ratio = baseline / seconds
    yield Row(
        work, format_duration(seconds), format_duration(baseline), f"{ratio:.1f}x", "4x", ratio >= 4
    )
