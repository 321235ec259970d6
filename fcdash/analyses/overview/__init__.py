"""A summary of the import: what was read, matched and excluded."""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.overview.report import report_overview
from fcdash.analyses.overview.tables import TABLE_BUILDERS
from fcdash.analyses.result import Result
from fcdash.features.parameters import Parameters
from fcdash.study.model import Study


@define_analysis(Parameters, tables=tuple(TABLE_BUILDERS))
def overview(study: Study, parameters: Parameters) -> Result:
    """Show what was read, how it was matched to the participants table, and what was excluded.

    Returns
    -------
    Result
        Summary: `n_scans`, `n_regions`, `n_left_out` and `roles`. Tables: `scans`, `participants`,
        `files` and, where they apply, `columns`, `left_out`, `unused_files`, `assumed`, `matches`,
        `spare_rows`, `regions` and `features`.
    """
    return report_overview(study)
