"""GRETNA's static connectivity: https://github.com/sandywang/GRETNA

GretnaTimeCourse holds the series, GretnaSFCMatrixR their correlations, and GretnaSFCMatrixZ the
same in Fisher z, which vocabulary.FISHER_Z recognises.
"""

from fcdash.io.layouts.base import Layout

LAYOUT = Layout(
    "GRETNA",
    r"gretna(timecourse|sfcmatrix[rz])[^/]*/",
    ignored_pattern=r"(^|/)nodalindex\.txt$|gretnadfc[^/]*/",
)
