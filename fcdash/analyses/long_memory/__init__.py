"""How much long memory does each region have?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.long_memory.compute import compute_long_memory
from fcdash.analyses.long_memory.parameters import MemoryParameters
from fcdash.analyses.long_memory.report import report_long_memory
from fcdash.analyses.result import Result
from fcdash.study.model import Study


@define_analysis(MemoryParameters, tables=("memory", "regions", "bands"))
def long_memory(study: Study, parameters: MemoryParameters) -> Result:
    """Estimate each region's memory parameter d (the Hurst exponent minus 1/2) in every scan.

    Returns
    -------
    Result
        Summary: `n_scans`, `mean_d`, `share_at_bound`; with a label, `n_significant`. Tables:
        `memory` (scans x regions), `regions` (mean d, and the label's test) and `bands`.
    """
    return report_long_memory(study, compute_long_memory(study, parameters))
