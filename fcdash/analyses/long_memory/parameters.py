"""Parameters of `long_memory`."""

from pydantic import Field

from fcdash.analyses.edge_views import OneScan
from fcdash.analyses.group_effect import Fdr
from fcdash.features.parameters import Covariates, Label, ScanParameters, Wavelet


class MemoryParameters(ScanParameters):
    wavelet: Wavelet = "sym4"
    label: Label = None
    covariates: Covariates = None
    fdr: Fdr = 0.05
    one_scan: OneScan = None
    region: str | None = Field(
        None, title="Region", description="Whose wavelet variance to show; by default all."
    )
