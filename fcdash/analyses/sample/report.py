"""Table 1, the flow diagram and the participants paragraph."""

import numpy as np
import pandas as pd

from fcdash.analyses.result import Highlight, Result
from fcdash.analyses.sample.compute import Characteristic, SampleDescription, Summary
from fcdash.analyses.sample.flow import Flow
from fcdash.figures.flow import FlowDiagram, lay_out_flow, plot_flow
from fcdash.formatting import format_count, format_list

MAX_LISTED_REASONS = 5
MAX_LISTED_GROUPS = 8
STAGE_TITLES = {
    "selection": "Not eligible",
    "import": "Excluded at quality control",
    "analysis": "Excluded from the analysis",
    "reference": "Used as the reference group",
}
REMAINDER_TITLES = {
    "selection": "Eligible",
    "import": "Passed quality control",
    "analysis": "Included",
}


def report_description(description: SampleDescription) -> Result:
    flow = description.flow
    compared = [item for item in description.characteristics if not np.isnan(item.smd)]
    largest = max(compared, key=lambda item: item.smd, default=None)
    highlights = [
        Highlight("Scans", f"{flow.n_scans:,}", f"{flow.n_excluded:,} excluded"),
        Highlight("Participants", f"{flow.n_people:,}"),
    ]
    if largest:
        highlights.append(Highlight("Largest SMD", _format_smd(largest.smd), largest.title))
    return Result(
        headline=f"The sample has {format_composition(flow)}.",
        summary={
            "n_scans": flow.n_scans,
            "n_people": flow.n_people,
            "n_excluded": flow.n_excluded,
            "groups": flow.groups,
            "largest_smd": largest and largest.smd,
        },
        highlights=highlights,
        figure_factories={"flow": lambda: plot_flow(build_flow_diagram(flow))},
        table_factories={
            "characteristics": lambda: _build_characteristics(description),
            "table_1": lambda: build_table_1(description),
            "exclusions": lambda: _build_exclusions(flow),
        },
        notes=description.sample.notes,
        methods=[describe_table_1(description)],
        sample=description.sample,
    )


def format_composition(flow: Flow) -> str:
    """Return "30 scans of 15 participants (Control, 16 scans; Patient, 14 scans)"."""
    text = f"{format_count(flow.n_scans, 'scan')} of {format_count(flow.n_people, 'participant')}"
    if flow.n_scans == flow.n_people:
        text = f"{format_count(flow.n_people, 'participant')} with one scan each"
    if len(flow.groups) > MAX_LISTED_GROUPS:
        return f"{text}, in {len(flow.groups)} groups"
    groups = [
        f"{name}, n = {count:,}"
        if flow.n_scans == flow.n_people
        else f"{name}, {format_count(count, 'scan')}"
        for name, count in flow.groups.items()
    ]
    return f"{text} ({'; '.join(groups)})" if groups else text


def describe_exclusions(flow: Flow) -> list[str]:
    """Return one sentence for each stage that excluded scans."""
    sentences: list[str] = []
    remaining_count = flow.n_scans + flow.n_excluded
    for stage in flow.stages:
        count, reasons = len(stage.exclusions), _limit_reasons(stage.count_reasons())
        listing = "; ".join(
            f"{reason}, n = {n:,}" if len(reasons) > 1 else reason for reason, n in reasons.items()
        )
        adjective = "remaining " if sentences else ""
        sentences.append(
            f"Of {remaining_count:,} {adjective}scans, {count:,} {'was' if count == 1 else 'were'} "
            f"{STAGE_TITLES[stage.name].lower()} ({listing})."
        )
        remaining_count -= count
    return sentences


def build_flow_diagram(flow: Flow) -> FlowDiagram:
    remaining_count = flow.n_scans + flow.n_excluded
    steps, exclusions = [[f"Available scans (n = {remaining_count:,})"]], []
    for stage in flow.stages:
        reasons = _limit_reasons(stage.count_reasons())
        exclusions.append(
            [f"{STAGE_TITLES[stage.name]} (n = {len(stage.exclusions):,})"]
            + [f"{reason[:1].upper()}{reason[1:]} (n = {n:,})" for reason, n in reasons.items()]
        )
        remaining_count -= len(stage.exclusions)
        if stage is not flow.stages[-1]:
            steps.append([f"{REMAINDER_TITLES[stage.name]} (n = {remaining_count:,})"])
    analysed = [f"Analysed (n = {flow.n_scans:,})"]
    if len(flow.groups) <= MAX_LISTED_GROUPS:
        analysed += [f"{name} (n = {count:,})" for name, count in flow.groups.items()]
    if flow.n_people < flow.n_scans:
        analysed.append(f"From {format_count(flow.n_people, 'participant')}")
    return lay_out_flow([*steps, analysed], exclusions)


def build_table_1(description: SampleDescription) -> pd.DataFrame:
    """Return formatted text, with a column for each group. Rows of a level are indented."""
    flow = description.flow
    rows = [["Participants, n", *(f"{count:,}" for count in description.people_counts), ""]]
    if flow.n_scans > flow.n_people:
        rows.append(["Scans, n", *(f"{n:,}" for n in (flow.n_scans, *flow.groups.values())), ""])
    for characteristic in description.characteristics:
        rows += _format_characteristic(characteristic)
    table = pd.DataFrame(rows, columns=["Characteristic", "All", *flow.groups, "SMD"])
    table.attrs["headings"] = {name: name for name in table.columns}
    return table if flow.groups else table.iloc[:, :-1]


def describe_table_1(description: SampleDescription) -> str:
    """Return the sentences that define the values in Table 1."""
    flow = description.flow
    sentences = ["Characteristics are given as mean (SD), or as n (%) of the non-missing values."]
    if flow.n_scans > flow.n_people:
        sentences.append("Each participant counts once per column, with the mean of their scans.")
        if per_scan := [item.title for item in description.characteristics if item.is_per_scan]:
            sentences.append(f"Counts for {format_list(per_scan, len(per_scan))} are of scans.")
    if flow.groups:
        extent = "between the groups" if len(flow.groups) == 2 else "between two groups, at most"
        sentences.append(f"SMD is the absolute standardised mean difference [smd] {extent}.")
    return " ".join(sentences)


def _limit_reasons(counts: dict[str, int]) -> dict[str, int]:
    if len(counts) <= MAX_LISTED_REASONS:
        return counts
    listed = dict(list(counts.items())[: MAX_LISTED_REASONS - 1])
    return listed | {"other reasons": sum(counts.values()) - sum(listed.values())}


def _format_characteristic(characteristic: Characteristic) -> list[list[str]]:
    summaries, smd = characteristic.summaries, _format_smd(characteristic.smd)
    if characteristic.levels:
        rows = [[f"{characteristic.title}, n (%)", *[""] * len(summaries), smd]]
        for index, level in enumerate(characteristic.levels):
            rows.append([f"\u2003{level}", *(_format_share(item, index) for item in summaries), ""])
    else:
        decimals = _select_decimals(summaries[0].sd)
        cells = [_format_mean(summary, decimals) for summary in summaries]
        rows = [[f"{characteristic.title}, mean (SD)", *cells, smd]]
    if summaries[0].n_missing:
        rows.append(["\u2003Missing, n", *(f"{item.n_missing:,}" for item in summaries), ""])
    return rows


def _select_decimals(sd: float) -> int:
    """Return enough decimals for two significant digits of `sd`, and at least one."""
    return int(np.clip(1 - np.floor(np.log10(sd)), 1, 8)) if sd > 0 else 1


def _format_mean(summary: Summary, decimals: int) -> str:
    if not summary.n:
        return "–"
    sd = f" ({summary.sd:,.{decimals}f})" if summary.n > 1 else ""
    return f"{summary.mean:,.{decimals}f}{sd}"


def _format_share(summary: Summary, index: int) -> str:
    count = summary.counts[index]
    return f"{count:,} ({100 * count / summary.n:.1f})" if summary.n else "–"


def _format_smd(smd: float) -> str:
    if np.isnan(smd):
        return ""
    return "∞" if np.isinf(smd) else f"{smd:.2f}"


def _build_characteristics(description: SampleDescription) -> pd.DataFrame:
    rows = []
    for item in description.characteristics:
        for group, summary in zip(["All", *description.flow.groups], item.summaries, strict=True):
            row: dict[str, object] = {
                "variable": item.title,
                "group": group,
                "unit": "scan" if item.is_per_scan else "participant",
                "n": summary.n,
                "n_missing": summary.n_missing,
                "mean": summary.mean,
                "sd": summary.sd,
                "smd": item.smd,
            }
            levels = zip(item.levels, summary.counts, strict=True)
            rows += [row | {"level": level, "count": count} for level, count in levels] or [row]
    columns = ["variable", "level", "group", "unit", "n", "n_missing", "mean", "sd", "count"]
    table = pd.DataFrame(rows, columns=[*columns, "smd"]).astype({"count": float, "n": int})
    table.insert(len(columns), "percent", 100 * table["count"] / table["n"])
    return table.astype({"count": "Int64"})


def _build_exclusions(flow: Flow) -> pd.DataFrame:
    rows = [
        (scan, stage.name, reason)
        for stage in flow.stages
        for scan, reason in stage.exclusions.items()
    ]
    return pd.DataFrame(rows, columns=["scan", "stage", "reason"]).set_index("scan")
