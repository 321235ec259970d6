"""Do the subtypes replicate in other scans?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.clustering.report import note_unused_keywords
from fcdash.analyses.replication.compute import compute_replication
from fcdash.analyses.replication.parameters import ReplicationParameters
from fcdash.analyses.replication.report import TABLES, report_replication
from fcdash.analyses.result import Result
from fcdash.analyses.subtypes import call_with_structure_preview
from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.study.model import Study


@define_analysis(ReplicationParameters, tables=TABLES)
def replicate_clusters(study: Study, parameters: ReplicationParameters) -> Result:
    """Find subtypes in some scans, and test them in held-out scans against the unimodal null.

    Returns
    -------
    Result
        Summary: `ari`, `null_ari`, `replication_p`, `explaining_confound` (of clusters that
        replicate), `n_scans`, `n_held_out` and `n_splits`. Tables: `clusters` (by scan: the
        assigned `cluster`, and `fresh_cluster`) and `splits`; for the split shown,
        `agreement` (by cluster), `profiles` and `outcomes`.
    """
    result = call_with_structure_preview(
        lambda: report_replication(compute_replication(study, parameters)),
        study,
        parameters.select_fields(SubtypeParameters),
        "Is there structure in all scans together?",
    )
    return note_unused_keywords(result, parameters)
