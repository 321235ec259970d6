"""Precomputed connectivity matrices as a table of edges."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from fcdash.errors import Keyword
from fcdash.formatting import format_list
from fcdash.io.import_log import ImportLog
from fcdash.io.vocabulary import FISHER_Z
from fcdash.runtime.memory import check_available_memory
from fcdash.study.cohort import Cohort
from fcdash.study.feature_tables import impute_table
from fcdash.study.model import Table

MATRICES = "matrices"  # the table's name
MAX_CORRELATION = 1 - 1e-7  # keeps Fisher z finite

# By scan, the file's column for each kept region; None for all columns in their order.
type RegionColumns = Mapping[str, np.ndarray | None]


def build_matrix_table(
    cohort: Cohort, columns: RegionColumns, region_names: pd.Series, log: ImportLog
) -> Table:
    """Return the upper triangles on one scale: r if all files hold r, and otherwise as they are."""
    first, second = np.triu_indices(len(region_names), 1)
    remedy = t"Select some with {Keyword('where')}."
    check_available_memory(24 * len(columns) * len(first), "These matrices", remedy)
    edges = np.empty((len(columns), len(first)))
    is_r, is_z = np.zeros((2, len(columns)), bool)
    for row, (name, indices) in enumerate(columns.items()):
        matrix = cohort.store.read_array(cohort.metadata[name].values, name)
        upper = np.triu(matrix, 1)
        triangle = upper if np.nan_to_num(upper).any() else np.tril(matrix, -1).T
        indices = np.arange(len(matrix)) if indices is None else indices
        values = (triangle + triangle.T)[indices[first], indices[second]]
        edges[row] = np.where(np.isfinite(values), values, np.nan)
        record, diagonal = cohort.scans[name].record, matrix.diagonal()[indices]
        is_z[row] = bool(
            record.is_fisher_z
            or np.isinf(diagonal).any()
            or (re.search(FISHER_Z, record.file.casefold()) and not np.allclose(diagonal, 1))
        )
        is_bounded = not (np.abs(edges[row]) > 1 + 1e-6).any()
        is_r[row] = not is_z[row] and is_bounded and np.isin(diagonal.round(3), (0, 1)).all()
    if is_z.any() and is_r.any():
        edges[is_r] = np.arctanh(edges[is_r].clip(-MAX_CORRELATION, MAX_CORRELATION))
        names = format_list(np.array(list(columns))[is_r])
        log.notes.append(f"The correlations of {names} were converted to Fisher z, like the rest.")
    scale = "whose values are used as they are"
    if is_r.all() or is_z.any():
        scale = "of correlations" if is_r.all() else "of Fisher z"
    log.notes.append(f"The square, symmetric files are read as connectivity matrices, {scale}.")
    labels = region_names.to_numpy(object)
    table = pd.DataFrame(edges, list(columns), labels[first] + " – " + labels[second], copy=False)
    return impute_table(MATRICES, table, log, edges=True, correlations=bool(is_r.all()))
