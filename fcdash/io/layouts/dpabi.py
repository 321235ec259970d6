"""DPABI and DPARSF (y_ExtractROISignal): https://github.com/Chaogan-Yan/DPABI

Each scan is saved as .mat and .txt, beside its matrices in r and in Fisher z. The results
directory's suffix lists the preprocessing steps, as in ROISignals_FunImgARCWF.
"""

from fcdash.io.layouts.base import Layout
from fcdash.io.readers.matlab import MatlabFile, parse_variable
from fcdash.io.records import ParsedFile


def parse_matlab(file: MatlabFile) -> list[ParsedFile]:
    matrices = file.list_matrices()
    if "ROICorrelation_FisherZ" in matrices:
        return list(parse_variable(file, "ROICorrelation_FisherZ", is_fisher_z=True))
    return list(parse_variable(file, "ROISignals")) if "ROISignals" in matrices else []


LAYOUT = Layout(
    "DPABI",
    r"roi(signals|correlation)_[^/]*$",
    ignored_pattern=r"(^|/)(rp_|fd_(power|jenkinson|vandijk)|roi_centerofmass)[^/]*$",
    variant_pattern=r"roisignals_[a-z_]*fun(img|surf|volu)[a-z]*|fisherz",
    parse_matlab=parse_matlab,
)
