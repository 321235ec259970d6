"""FreeSurfer's aparcstats2table, and ENIGMA's tables: https://surfer.nmr.mgh.harvard.edu/fswiki

Its whole-brain totals are listed in vocabulary.WHOLE_BRAIN.
"""

from dataclasses import replace

import numpy as np

from fcdash.formatting import format_count
from fcdash.io.layouts.base import Layout
from fcdash.io.records import ParsedFile
from fcdash.io.vocabulary import find_name_indices


def mask_zero_thickness(parsed: ParsedFile) -> list[ParsedFile] | None:
    """A region that was not segmented has a thickness of 0."""
    if parsed.kind != "features" or parsed.values is None:
        return None
    columns = list(find_name_indices(parsed.columns or (), ".+(thickness|thickavg)"))
    thickness = parsed.values[:, columns]
    if not (count := np.count_nonzero(thickness == 0)) or (thickness < 0).any():
        return None  # negative values are residuals or z scores, for which 0 is valid
    values = parsed.values.copy()
    values[:, columns] = np.where(thickness == 0, np.nan, thickness)
    note = f"a thickness of 0 is missing ({format_count(count, 'value')})"
    return [replace(parsed, values=values, note="; ".join(filter(None, [parsed.note, note])))]


LAYOUT = Layout("FreeSurfer", refine=mask_zero_thickness)
