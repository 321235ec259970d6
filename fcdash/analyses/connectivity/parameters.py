"""Parameters of `connectivity` and `compare_measures`."""

from typing import Literal

from pydantic import Field

from fcdash.analyses.edge_views import Edge, EdgeCount, OneScan
from fcdash.features.parameters import FeatureParameters, Label


class ConnectivityParameters(FeatureParameters):
    label: Label = None
    show: Literal["mean", "difference", "scan"] = Field(
        "mean", title="Show", description="A mean, one group minus another, or a scan."
    )
    group: str | None = Field(None, title="Group", description="One of the label's groups.")
    minus: str | None = Field(None, title="Minus", description="The group to subtract.")
    one_scan: OneScan = None
    edge: Edge = None
    n_edges: EdgeCount = 60


class MeasureComparisonParameters(ConnectivityParameters):
    measures: tuple[str, ...] = Field(
        (), title="Measures", description="By default Pearson, fractal and nonfractal."
    )
