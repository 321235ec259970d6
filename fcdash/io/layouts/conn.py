"""The CONN toolbox: https://web.conn-toolbox.org/"""

import numpy as np

from fcdash.errors import InputError
from fcdash.io.import_log import ImportLog
from fcdash.io.layouts.base import Layout, drop_unless_alone
from fcdash.io.limits import check_array_size
from fcdash.io.readers.arrays import classify_array, to_float_array
from fcdash.io.readers.matlab import MatlabFile
from fcdash.io.records import FileRecord, ParsedFile

# CONN lists these signals among the regions.
NUISANCE_PREFIXES = (
    "Grey Matter", "Gray Matter", "White Matter", "CSF", "Effect of", "QC_", "QA_", "realignment",
    "scrubbing",
)  # fmt: skip


def parse_matlab(file: MatlabFile) -> list[ParsedFile]:
    if file.classes.get("names") != "cell":
        return []
    if file.classes.get("data") == "cell":
        return [_parse_series(file)]
    return _parse_results(file) if "Z" in file.list_matrices() else []


def _parse_series(file: MatlabFile) -> ParsedFile:
    """A condition's file holds every volume; its first weights are positive in the condition."""
    signals = {
        name: to_float_array(signal)[:, 0]
        for name, signal in zip(file.read("names"), file.read("data"), strict=True)
        if not name.startswith(NUISANCE_PREFIXES)
    }
    values = np.column_stack(list(signals.values()))
    note = "CONN's tissue, motion and task signals are not regions"
    if file.classes.get("conditionweights") == "cell" and (
        weights := file.read("conditionweights")
    ):
        is_in_condition = to_float_array(weights[0]).ravel() > 0
        if len(is_in_condition) != len(values):
            raise InputError(f"it has {len(is_in_condition)} weights for {len(values)} volumes")
        if not is_in_condition.any():
            raise InputError("its conditionweights select no volume")
        if not is_in_condition.all():
            values, note = values[is_in_condition], f"only its condition's volumes are read; {note}"
    has_name = file.classes.get("conditionname") == "char"
    parsed = ParsedFile(
        "series",
        values,
        list(signals),
        text={"conn_condition": [file.read("conditionname")]} if has_name else {},
        axis_order="time_rows",
        evidence="structure",
        note=note,
    )
    return classify_array(parsed)


def _parse_results(file: MatlabFile) -> list[ParsedFile]:
    """Z holds Fisher z: sources (names) x targets (names2), x subjects in the group's file."""
    check_array_size(file.shapes["Z"])
    sources = file.read("names")
    targets = file.read("names2") if "names2" in file.classes else sources
    names = [n for n in sources if n in targets and not n.startswith(NUISANCE_PREFIXES)]
    if len(names) < 3:
        raise InputError("fewer than three of its sources are also targets, so Z is no matrix")
    stack = to_float_array(file.read("Z"))
    is_stacked = stack.ndim == 3
    rows, columns = list(map(sources.index, names)), list(map(targets.index, names))
    parsed_files = []
    for number, matrix in enumerate(np.moveaxis(np.atleast_3d(stack), -1, 0), 1):
        part = f"Subject{number:03d}" if is_stacked else ""
        values = matrix[np.ix_(rows, columns)]
        if np.isnan(values).all():  # a subject without this condition; the import excludes it
            parsed_files.append(ParsedFile("matrix", values, names, part=part, is_fisher_z=True))
            continue
        parsed = classify_array(ParsedFile("series", values, names, part=part, is_fisher_z=True))
        if parsed.kind != "matrix":
            raise InputError("its Z is not symmetric, as with regression rather than correlation")
        parsed_files.append(parsed)
    return parsed_files


def drop_copies(records: list[FileRecord], log: ImportLog) -> list[FileRecord]:
    for pattern, reason in (
        (r"roi_subject\d+_session\d+\.mat$", "CONN's series before denoising"),
        (r"_condition000\.mat$", "all conditions together, beside each condition"),
        (r"resultsroi_condition\d+\.mat$", "the group's stack, beside each subject's matrix"),
    ):
        records = drop_unless_alone(records, pattern, reason, log)
    return records


LAYOUT = Layout(
    "CONN",
    r"roi_(subject\d+_)?(condition|session)\d+\.mat$",
    ignored_pattern=r"(^|/)(cond|cov|data|rex|resultsdata|se)_subject\d+_[^/]*\.mat$",
    position_pattern=r"subject(\d{3,})",
    parse_matlab=parse_matlab,
    drop_copies=drop_copies,
)
