"""The headline, highlights and findings of the import summary."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from fcdash.analyses.overview.tables import (
    format_pass_band,
    format_range,
    format_values,
    select_table_factories,
)
from fcdash.analyses.result import Finding, Highlight, Result
from fcdash.figures.quality import plot_missing_tradeoff
from fcdash.formatting import format_count, format_list
from fcdash.study.model import Series, Study


def report_overview(study: Study) -> Result:
    scan_count, excluded_count = len(study.scans), len(study.exclusions)
    headline = format_count(scan_count, "usable scan")
    if len(study.regions):
        headline += f" of {format_count(len(study.regions), 'region')}"
    if excluded_count:
        headline += f". Excluded: {format_list(study.exclusions, 4)}."
    else:
        headline += "." if study.import_summary.filtered else ". None was excluded."
    if filtered_count := len(study.import_summary.filtered):
        headline += f" The filter hides {filtered_count:,} more."
    tradeoff = study.import_summary.tradeoff
    figure_factories = {}
    if tradeoff and len(tradeoff.thresholds) > 1:
        figure_factories["holes"] = partial(plot_missing_tradeoff, tradeoff)
    return Result(
        headline=headline,
        summary={
            "n_scans": scan_count,
            "n_regions": len(study.regions),
            "n_left_out": excluded_count,
            "roles": vars(study.roles),
        },
        highlights=list(_iter_highlights(study)),
        findings=[*_describe_data(study), *_describe_participants(study)],
        figure_factories=figure_factories,
        table_factories=select_table_factories(study),
        methods=[
            f"The import kept {format_count(scan_count, 'scan')} and excluded "
            f"{excluded_count or 'none'}."
        ],
    )


def _iter_highlights(study: Study) -> Iterator[Highlight]:
    def format_excluded(count: int) -> str:
        return f"{count:,} excluded" if count else ""

    yield Highlight("Scans", f"{len(study.scans):,}", format_excluded(len(study.exclusions)))
    if tradeoff := study.import_summary.tradeoff:
        excluded_count = len(tradeoff.regions) - len(study.regions)
        yield Highlight("Regions", f"{len(study.regions):,}", format_excluded(excluded_count))
    if study.series:
        yield Highlight("Volumes", format_range(scan.n_volumes for scan in study.series.values()))
    for name, table in study.tables.items():
        title = "Edges" if table.edges else "Features"
        yield Highlight(title, f"{table.values.shape[1]:,}", f"in {name}")
    for role, title in (
        ("person", "People"),
        ("family", "Families"),
        ("site", "Sites"),
        ("label", "Groups"),
    ):
        if column := getattr(study.roles, role):
            yield Highlight(title, f"{study.scans[column].nunique():,}", f"by {column}")


def _describe_data(study: Study) -> Iterator[Finding]:
    if series := list(study.series.values()):
        yield Finding("Orientation", study.import_summary.orientation)
        yield Finding("Repetition time", _describe_repetition_times(series))
        yield Finding("Pass band", _describe_pass_bands(series))
    if len(study.regions):
        yield Finding("Regions", _describe_regions(study))
    if study.duplicate_scans:
        duplicates = format_list((" = ".join(scans) for scans in study.duplicate_scans), 3)
        yield Finding("Identical scans", duplicates, "warning")


def _describe_repetition_times(series: list[Series]) -> str:
    times = [scan.tr for scan in series if scan.tr]
    if not times:
        return "Not in the files. Set it to see frequencies in Hz, or to filter."
    if unknown_count := len(series) - len(times):
        return f"{format_range(times)} s, unknown for {format_count(unknown_count, 'scan')}"
    return f"{format_range(times)} s"


def _describe_pass_bands(series: list[Series]) -> str:
    counts = Counter(map(format_pass_band, series)).most_common()
    if len(counts) == 1:
        return counts[0][0]
    return format_list((f"{band} ({format_count(count, 'scan')})" for band, count in counts), 3)


def _describe_regions(study: Study) -> str:
    names = list(study.regions["name"])
    naming = "Numbered" if all(map(str.isdigit, names)) else format_list(names, 3)
    titles = {"x": "coordinates", "network": "networks"}
    if attributes := [title for column, title in titles.items() if column in study.regions]:
        return f"{naming}. With {format_list(attributes)}."
    return f"{naming}. Add a region table for brain figures."


def _describe_participants(study: Study) -> Iterator[Finding]:
    if join := study.import_summary.join:
        unmatched = [scan for scan in study.scans.index if scan not in join.ids]
        answer = (
            f"{len(study.scans) - len(unmatched):,} of {format_count(len(study.scans), 'scan')} "
            f"matched by {join.column}."
        )
        if unmatched:
            answer += f" No row for {format_list(unmatched, 3)}."
        yield Finding("Participants", answer, "warning" if unmatched else "good")
    elif not study.roles.label:
        yield Finding("Participants", "No table. Add one to compare clusters with groups.")
    for role, title in ("label", "Groups"), ("site", "Sites"):
        if column := getattr(study.roles, role):
            yield Finding(f"{title} ({column})", format_values(study, column))
