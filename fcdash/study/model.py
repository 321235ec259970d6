"""A study as analyses see it: usable scans only, regions aligned, participants joined."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
import pandas as pd

from fcdash.errors import InputError, ParameterError
from fcdash.io.records import FileIndex, InputFile
from fcdash.methods.connectivity.band import Butterworth
from fcdash.runtime.files import open_atomically
from fcdash.runtime.hashing import compute_hash
from fcdash.study import archive
from fcdash.study.derived_columns import add_derived_columns, derive_column
from fcdash.study.missing_regions import MissingDataTradeoff
from fcdash.study.options import Options
from fcdash.study.store import Store, report_write_errors


@dataclass(frozen=True)
class Roles:
    """The column of `Study.scans` that has each role, if any."""

    label: str | None = None
    person: str | None = None
    site: str | None = None
    session: str | None = None
    age: str | None = None
    sex: str | None = None
    motion: str | None = None
    family: str | None = None


@dataclass(frozen=True)
class Series:
    """One scan's time series, read lazily and cheap to send to a worker."""

    read: Callable[[], np.ndarray]  # volumes x regions, float64; a censored volume is all NaN
    key: str  # a hash of read(), band and filters
    n_volumes: int
    n_censored: int = 0
    tr: float | None = None  # seconds
    band: tuple[float, float] = (0.0, 0.5)  # pass band in cycles per volume
    filters: tuple[Butterworth, ...] = ()  # declared, or fitted to the spectrum


@dataclass(frozen=True, eq=False)
class Table:
    """Precomputed features without missing values: a row for some or all of the scans."""

    values: pd.DataFrame
    edges: bool = False  # the columns are the upper triangle of a matrix over Study.regions
    correlations: bool = False  # the values are r, to be Fisher-z transformed
    filled: np.ndarray | None = None  # mask of the cells imputed with their column's median

    @cached_property
    def key(self) -> str:
        return compute_hash(self.values, self.edges, self.correlations, self.filled)


@dataclass(frozen=True)
class JoinSummary:
    """How the participants table was matched to the scans."""

    file: str
    column: str  # the ID column
    columns: tuple[str, ...]
    ids: dict[str, str]  # scan -> its row's ID
    unmatched_ids: tuple[str, ...]  # rows without a scan


@dataclass(frozen=True, eq=False)
class ImportSummary:
    """How the files were read, for the user to check."""

    orientation: str = ""  # a sentence, with the evidence
    files: Mapping[str, str] = field(default_factory=dict)  # scan -> file
    missing_region_counts: Mapping[str, int] = field(default_factory=dict)  # by scan
    ignored_files: Mapping[str, str] = field(default_factory=dict)  # file -> reason
    notes: tuple[str, ...] = ()  # those that are not about one scan or file
    join: JoinSummary | None = None
    tradeoff: MissingDataTradeoff | None = None
    non_feature_columns: tuple[str, ...] = ()  # inferred
    filtered: Mapping[str, str] = field(default_factory=dict)  # scan -> failed condition


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Scans with their participants' data, as returned by `fcdash.load`.

    A study is immutable: analyses refuse one whose data frames were modified in place.

    Attributes
    ----------
    name : str
    scans : pandas.DataFrame
        One row per usable scan, indexed by scan name. Continuous columns are floats; IDs and
        categories, numeric codes included, are strings.
    regions : pandas.DataFrame
        One row per region: `name` and, where known, `x`, `y`, `z` (mm) and `network`.
    roles : Roles
        The columns of `scans` that hold the label, person, site and so on.
    notes : tuple of str
        What the import excluded or assumed.
    """

    name: str
    scans: pd.DataFrame
    regions: pd.DataFrame
    series: Mapping[str, Series] = field(default_factory=dict)
    tables: Mapping[str, Table] = field(default_factory=dict)
    roles: Roles = Roles()
    duplicate_scans: tuple[tuple[str, ...], ...] = ()  # sets of identical scans
    notes: tuple[str, ...] = ()
    simulated: bool = False
    exclusions: Mapping[str, str] = field(default_factory=dict)  # scan or file -> reason
    import_summary: ImportSummary = ImportSummary()
    options: Options = field(default_factory=Options)  # rebuilds it from `inputs` or `demo`
    inputs: tuple[InputFile, ...] = ()
    demo: str | None = None
    store: Store | None = None
    file_index: FileIndex | None = None  # everything that was read, before any option
    report_directory: Path | None = None  # the pinned figures of a study in the workspace

    def __post_init__(self) -> None:
        # Shallow copies: pandas copies on write, so these keep the original values for free.
        frames = {name: frame.copy(deep=False) for name, frame in self._list_frames().items()}
        vars(self)["_original"] = frames, dict(self.series)

    @cached_property
    def key(self) -> str:
        """The content hash that identifies this study in the cache."""
        columns = [compute_hash(name, cells.to_numpy()) for name, cells in self.scans.items()]
        return compute_hash(
            self.scans.index,
            columns,
            self.regions,
            self.series,
            self.tables,
            self.roles,
            sorted(self.continuous_columns),
            self.duplicate_scans,
        )

    @property
    def continuous_columns(self) -> set[str]:
        """The columns of `scans` that the user declared continuous."""
        names = {self.options.get_display_name(name).casefold() for name in self.options.continuous}
        return {column for column in self.scans if column.casefold() in names} if names else set()

    def add_column(self, name: str, values: Any, measure: str | None = None) -> Self:
        """Return a copy of the study with a column added to `scans`, or replaced.

        The column is stored with the study's options, so exports and recipes include it.

        Parameters
        ----------
        name : str
        values : Series, dict or sequence
            Values by scan name, or in the order of `scans`. Scans without one get a missing value.
            Floats are measurements; text and up to eight distinct integers are groups.
        measure : str, optional
            For clusters, the measure that defined them. Tests of the column on that measure are
            circular, so they give effect sizes without p values.

        Returns
        -------
        Study
        """
        self._check_unmodified()
        if not (name := str(name).strip()):
            raise ParameterError("name", name, "a column needs a name.")
        column = derive_column(values, self.scans.index, measure)
        columns = self.options.derived_columns | {name: column}
        return replace(
            self,
            scans=add_derived_columns(self.scans, {name: column}),
            options=self.options.model_copy(update={"derived_columns": columns}),
        )

    def create_snapshot(self) -> Self:
        """Return a copy that later edits to this study's data frames do not affect."""
        self._check_unmodified()
        key = self.key
        tables = {name: copy(table) for name, table in self.tables.items()}
        for table in tables.values():
            vars(table)["values"] = table.values.copy(deep=False)
        snapshot = replace(
            self,
            scans=self.scans.copy(deep=False),
            regions=self.regions.copy(deep=False),
            series=dict(self.series),
            tables=tables,
        )
        vars(snapshot)["key"] = key
        return snapshot

    def save(self, path: str | Path) -> Path:
        """Export the study to one file, which `fcdash.load` and the Data page open.

        The file holds every scan that was read, excluded ones too, the whole participants table
        and any pinned figures. An existing file is replaced atomically.

        Parameters
        ----------
        path : str or Path
            The suffix ".fcdash" is added if it is missing.

        Returns
        -------
        Path
            The file that was written.
        """
        path = Path(str(path).removesuffix(archive.SUFFIX) + archive.SUFFIX).expanduser()
        with report_write_errors(path), open_atomically(path) as file:
            self.write_archive(file, include_pins=True)
        return path

    def export(self, path: Path) -> InputFile:
        """Write the study to `path` without its pins, and return the input for a recipe."""
        with report_write_errors(path), open_atomically(path) as file:
            self.write_archive(file, include_pins=False)
        return replace(archive.describe_input(path), path="")

    def write_archive(self, file: IO[bytes], *, include_pins: bool) -> None:
        if self.store is None or self.file_index is None:
            raise InputError("Only a study from fcdash.load or the dashboard can be exported.")
        self._check_unmodified()
        manifest = archive.Manifest(
            name=self.name, demo=self.demo, options=self.options, contents=self.file_index
        )
        report_directory = self.report_directory if include_pins else None
        archive.write_archive(manifest, self.store, file, report_directory)

    def _list_frames(self) -> dict[str, pd.DataFrame]:
        tables = {f"tables[{name!r}]": table.values for name, table in self.tables.items()}
        return {"scans": self.scans, "regions": self.regions} | tables

    def _check_unmodified(self) -> None:
        original_frames, original_series = vars(self)["_original"]
        frames = self._list_frames()
        modified = [
            name
            for name in frames | original_frames
            if name not in frames or not frames[name].equals(original_frames.get(name))
        ]
        if self.series != original_series:
            modified.append("series")
        if modified:
            raise InputError(
                f"study.{modified[0]} was modified in place, which its cached results and recipe "
                "would not reflect. Load it again, and use study.add_column(name, values); or pass "
                "the modified table to fcdash.load as participants=, regions= or tables=."
            )

    def __getstate__(self) -> dict[str, Any]:
        """Omit the original frames, which would double the size of a task sent to a worker."""
        return {name: value for name, value in vars(self).items() if name != "_original"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __repr__(self) -> str:
        return f"<Study {self.name!r}: {len(self.scans)} scans, {len(self.regions)} regions>"
