"""Load a study from files or arrays, for scripts and the command."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from fcdash.errors import InputError, Keyword
from fcdash.io.records import FileIndex, Role
from fcdash.study.archive import read_study_inputs
from fcdash.study.cohort import build_cohort
from fcdash.study.model import Study
from fcdash.study.options import Options
from fcdash.study.selection import build_study
from fcdash.study.store import Store


def load(
    series: Any = None,
    participants: Any = None,
    *,
    tables: Any = None,
    regions: Any = None,
    **options: Any,
) -> Study:
    """Read a study from files, arrays or data frames.

    Parameters
    ----------
    series : path, list of paths or dict, optional
        Files, directories, zip archives or glob patterns of ROI time series or connectivity
        matrices, with the sidecars and tables beside them; or arrays of shape (n_volumes,
        n_regions) by scan name; or an exported study, ``NAME.fcdash``.
    participants : path or pandas.DataFrame, optional
        A CSV, TSV or xlsx table with a row per scan, session or person.
    tables : path, list of paths or dict, optional
        Feature tables with a row per scan: files, or files and data frames by name.
    regions : path, pandas.DataFrame, list of str or str, optional
        A table of name, x, y, z (mm) and network, an atlas image, region names, or the name of
        an atlas, such as "aal116".
    **options
        Import options such as `tr` (seconds), `label`, `match` and `where`. docs/reference.md
        lists them all.

    Returns
    -------
    Study
        Its `notes` list everything that was excluded, imputed or assumed.

    Raises
    ------
    InputError
        If no scan can be used, or the files can be read in several ways.

    Examples
    --------
    >>> study = fcdash.load("derivatives/xcp_d", "participants.tsv", match="Gordon")
    """
    Options().replace_fields(**options)  # report an invalid option before reading any file
    if series is None and tables is None:
        raise InputError(t"There is nothing to load. Pass time series, or {Keyword('tables')}.")
    store = Store.create_temporary()
    inputs = group_inputs_by_role(series, participants, tables, regions)
    manifest = read_study_inputs(store, inputs)
    study_options = manifest.options.replace_fields(**options)
    cohort = build_cohort(store.skip_verification(), manifest.contents, study_options, {})
    return replace(
        build_study(replace(cohort, store=store)),
        name=manifest.name or infer_study_name(manifest.contents),
        demo=manifest.demo,
        simulated=manifest.demo is not None,
    )


def group_inputs_by_role(
    series: Any, participants: Any, tables: Any, regions: Any
) -> dict[Role, Any]:
    return {"series": series, "tables": tables, "participants": participants, "regions": regions}


def apply_options(study: Study, options: Options) -> Study:
    """Return the study under other `options`, without reading its files again."""
    if options == study.options:
        return study
    assert study.store
    assert study.file_index
    rebuilt = build_study(build_cohort(study.store, study.file_index, options, {}))
    return replace(
        rebuilt, name=study.name, simulated=study.simulated, demo=study.demo, inputs=study.inputs
    )


def infer_study_name(index: FileIndex) -> str:
    """Name a study after the directory, archive or table that holds its scans."""
    records = index.select_records("series", "matrix") or index.select_records("features")
    roots = {record.file.partition("/")[0] for record in records}
    return PurePosixPath(roots.pop()).stem if len(roots) == 1 else "Study"
