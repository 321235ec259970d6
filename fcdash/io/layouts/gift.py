"""GIFT's component time courses: https://trendscenter.org/software/gift/"""

from fcdash.io.import_log import ImportLog
from fcdash.io.layouts.base import Layout, drop_unless_alone
from fcdash.io.readers.matlab import MatlabFile, parse_variable
from fcdash.io.records import FileRecord, ParsedFile


def parse_matlab(file: MatlabFile) -> list[ParsedFile]:
    is_component_file = "tc" in file.list_matrices() and "ic" in file.shapes
    return list(parse_variable(file, "tc")) if is_component_file else []


def drop_copies(records: list[FileRecord], log: ImportLog) -> list[FileRecord]:
    group_summary = r"_(mean|std|tmap|agg_)_timecourses_ica|_timecourses_ica_s_\.nii$"
    records = drop_unless_alone(records, group_summary, "a summary of several scans", log)
    return drop_unless_alone(records, r"\.mat$", "the same scan in another format", log)


LAYOUT = Layout(
    "GIFT",
    r"_timecourses_ica_[^/]*\.nii$",
    ignored_pattern=r"_(component_ica_[^/]*\.nii|(ica_br\d+|pca_r[\d-]+|ica_parameter_info)\.mat)$",
    position_pattern=r"(?:_sub(?=\d+_timecourses)|_ica_c)(\d+)",
    parse_matlab=parse_matlab,
    drop_copies=drop_copies,
)
