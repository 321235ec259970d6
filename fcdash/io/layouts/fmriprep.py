"""fMRIPrep's confounds: https://fmriprep.org/en/stable/outputs.html"""

from dataclasses import replace

import numpy as np

from fcdash.io.layouts.base import Layout
from fcdash.io.records import ParsedFile
from fcdash.io.vocabulary import find_name_indices


def mark_non_steady_volumes(parsed: ParsedFile) -> list[ParsedFile] | None:
    """Each non_steady_state_outlier column is 1 at one volume and 0 elsewhere."""
    if parsed.kind != "confounds" or parsed.values is None:
        return None
    if not (columns := find_name_indices(parsed.columns or (), r"nonsteadystateoutlier\d*")):
        return None
    volumes = np.flatnonzero((parsed.values[:, columns] == 1).any(axis=1))
    return [replace(parsed, censored=tuple(volumes.tolist()))]


LAYOUT = Layout(
    "fMRIPrep",
    ignored_pattern=r"_mixing\.tsv$|aromanoiseics\.csv$|_xfm\.(txt|mat|json)$",
    refine=mark_non_steady_volumes,
)
