"""Writes the stored rates into docs/validation.md: `python -m benchmarks.calibration.report`."""

import pandas as pd

from benchmarks.calibration.designs import DESIGNS
from benchmarks.calibration.runner import RESULTS, meets_criteria

PAGE = RESULTS.with_suffix(".md")
MARKER = "<!-- benchmarks/calibration/report.py writes everything below this line. -->"


def format_rate(rates, count, total):
    hits, runs = rates[count].sum(), rates[total].sum()
    return f"{hits} of {runs:,} ({hits / runs:.1%})" if runs else ""


def format_table(rates, key, other):
    lines = [
        f"| {key.capitalize()} | {other.capitalize()}s | False alarms | Worst {other} | Mean score "
        "| Detections |",
        "|---|---|---|---|---|---|",
    ]
    for name, rows in rates.groupby(key, sort=False):
        worst = rows.loc[(rows["false_alarms"] / rows["seeds"]).idxmax()]
        scores = rows["mean_score"].dropna()
        cells = [
            name,
            len(rows),
            format_rate(rows, "false_alarms", "seeds"),
            f"{worst['false_alarms']} of {worst['seeds']}",
            f"{scores.min():.2f} to {scores.max():.2f}" if len(scores) else "",
            format_rate(rows, "detections", "effect_seeds"),
        ]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)


def format_misses(rates):
    lines = ["| Check | Design | False alarms | Mean score | Detections |", "|---|---|---|---|---|"]
    for row in rates[~meets_criteria(rates)].itertuples():
        score = "" if pd.isna(row.mean_score) else f"{row.mean_score:.2f}"
        lines.append(
            f"| {row.check} | `{row.design}` | {row.false_alarms} of {row.seeds} | {score} "
            f"| {row.detections} of {row.effect_seeds} |"
        )
    return "\n".join(lines) if lines[2:] else "None."


def generate_page():
    rates = pd.concat(map(pd.read_csv, sorted(RESULTS.glob("*.csv"))), ignore_index=True)
    by_design = rates.sort_values("design", key=lambda names: names.map(list(DESIGNS).index))
    parts = [
        PAGE.read_text().partition(MARKER)[0] + MARKER,
        "## By analysis",
        format_table(rates, "check", "design"),
        "## By design",
        format_table(by_design, "design", "check"),
        f"## Rows that miss a criterion, of {len(rates)}",
        format_misses(rates),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(generate_page())
