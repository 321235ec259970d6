"""The summary, tables and figures of the reliability analysis."""

import numpy as np
import pandas as pd

from fcdash.analyses.presentation import colour_by_column, colour_by_label
from fcdash.analyses.reliability import text
from fcdash.analyses.reliability.compute import ReliabilityResult, ReliabilityScores
from fcdash.analyses.result import Result
from fcdash.errors import NotApplicableError
from fcdash.features.description import describe_site_confounding
from fcdash.features.measures import get_feature_names, resolve_measure_name
from fcdash.features.sample import Sample
from fcdash.features.variables import get_variable
from fcdash.figures.reliability import (
    plot_feature_icc_histogram,
    plot_group_iccs,
    plot_means_by_scanner,
    plot_pair_distances,
)
from fcdash.figures.theme import Figure
from fcdash.formatting import format_count, format_list, format_p_value
from fcdash.study.model import Study

HARMONISED_TITLES = {"regress": "Scanner means removed", "combat": "After ComBat"}
COLUMN_SUFFIXES = "", "_harmonised"
ICC_TITLES = {
    "icc_person": "Median ICC(3,1) of a person",
    "icc_scanner": "Median ICC(3,1) of a scanner",
    "icc_feature": "Median ICC(3,1) of a feature",
    "icc_feature_agreement": "Median ICC(1,1) of a feature",
}

type Stages = dict[str, ReliabilityScores]  # by title; the second, if any, is harmonised


def report_reliability(study: Study, computed: ReliabilityResult) -> Result:
    parameters, features = computed.parameters, computed.features
    before, after, sample = computed.before, computed.after, features.sample
    stages = {"As measured": before}
    if after:
        stages[HARMONISED_TITLES[computed.harmonisation]] = after

    def plot_means() -> Figure:
        if parameters.colour:
            colouring = colour_by_column(study, parameters.colour, sample.scans)
        else:
            person = sample.person if computed.design.has_repeats else None
            colouring = colour_by_label(person, sample.scans)
        names = [*sample.site.names, "Unknown"] if sample.site else ["All scans"]
        means = {title: scores.scan_means for title, scores in stages.items()}
        return plot_means_by_scanner(means, sample.scans, computed.design.site, names, colouring)

    def get_feature_index() -> pd.Index:
        measure = resolve_measure_name(study, parameters.measure)
        names = get_feature_names(study, measure, features.columns, parameters.level)
        return pd.Index(names, name="feature")

    pair_distances = {title: scores.pair_distances for title, scores in stages.items()}
    figure_factories = {
        "means": plot_means,
        "distances": lambda: plot_pair_distances(pair_distances),
        "icc": lambda: plot_group_iccs(_build_icc_table(stages), list(stages)),
    }
    table_factories = {
        "comparison": lambda: _build_comparison_table(stages),
        "icc": lambda: _build_icc_table(stages),
        "scans": lambda: _build_scan_table(study, sample, stages),
    }
    agreements = {
        title: scores.feature_agreement
        for title, scores in stages.items()
        if scores.feature_agreement is not None
    }
    if agreements:
        figure_factories["feature_icc"] = lambda: plot_feature_icc_histogram(agreements)
        table_factories["feature_icc"] = lambda: _build_feature_table(stages, get_feature_index())
    if before.feature_tests:
        table_factories["scanner_effects"] = lambda: _build_test_table(stages, get_feature_index())
    return Result(
        headline=text.write_headline(computed),
        summary={
            "n_scans": len(sample.scans),
            "n_people": sample.n_people,
            **_summarise_scores(after if after and parameters.harmonise != "none" else before),
            "person_over_scanner": before.person_over_scanner,
            "before": _summarise_scores(before),
            "after": after and _summarise_scores(after),
        },
        highlights=text.build_highlights(computed),
        findings=text.build_findings(computed),
        figure_factories=figure_factories,
        table_factories=table_factories,
        notes=[*features.notes, *_write_notes(study, computed)],
        methods=[*features.methods, *text.write_methods(computed)],
        sample=sample,
    )


def _summarise_scores(scores: ReliabilityScores) -> dict[str, float | None]:
    summary = {
        f"scanner_{name}": getattr(scores.scanner_test, name, None)
        for name in ("f", "df1", "df2", "p")
    }
    for name, score in (
        ("identification", scores.identification and scores.identification.score),
        ("discriminability", scores.discriminability),
    ):
        summary[name] = score.value if score else None
        summary[f"chance_{name}"] = score.chance if score else None
    return (
        summary
        | {"pooling_p": scores.pooling_p, "n_features_differing": scores.n_differing}
        | scores.median_iccs
    )


def _build_comparison_table(stages: Stages) -> pd.DataFrame:
    columns = {}
    for title, scores in stages.items():
        summary, cells = _summarise_scores(scores), {}
        if scores.scanner_test:
            cells["Scanner test of the mean"] = text.format_f_test(scores.scanner_test)
            cells["Its p-value"] = format_p_value(scores.scanner_test.p)
        if scores.n_differing is not None:
            cells["Features that differ by scanner"] = f"{scores.n_differing:,}"
        for name in ("identification", "discriminability"):
            if summary[name] is not None:
                chance = summary[f"chance_{name}"]
                cells[name.capitalize()] = f"{summary[name]:.2f} (chance {chance:.2f})"
        for name, row in ICC_TITLES.items():
            if summary[name] is not None:
                cells[row] = f"{summary[name]:z.2f}"
        columns[title] = cells
    return pd.DataFrame(columns).fillna("none").rename_axis("Score")


def _build_icc_table(stages: Stages) -> pd.DataFrame:
    table, *harmonised_tables = (scores.group_iccs for scores in stages.values())
    for harmonised in harmonised_tables:
        table = table.merge(harmonised, on=["kind", "name", "n_scans"], suffixes=COLUMN_SUFFIXES)
    if table.empty:
        raise NotApplicableError("An ICC over features needs several features and two scans.")
    return table


def _build_feature_table(stages: Stages, index: pd.Index) -> pd.DataFrame:
    columns = {}
    for suffix, scores in zip(COLUMN_SUFFIXES, stages.values(), strict=False):
        columns[f"icc_3_1{suffix}"] = scores.feature_consistency
        columns[f"icc_1_1{suffix}"] = scores.feature_agreement
    return pd.DataFrame(columns, index).dropna(axis=1, how="all").dropna()


def _build_test_table(stages: Stages, index: pd.Index) -> pd.DataFrame:
    columns: dict[str, np.ndarray] = {}
    for suffix, scores in zip(COLUMN_SUFFIXES, stages.values(), strict=False):
        if scores.feature_tests and (test := scores.feature_tests.contrast):
            columns |= {f"f{suffix}": test.f, f"p{suffix}": test.p, f"q{suffix}": test.q}
    return pd.DataFrame(columns, index).sort_values("p", kind="stable")


def _build_scan_table(study: Study, sample: Sample, stages: Stages) -> pd.DataFrame:
    scans, roles = sample.scans, study.roles
    columns = list(filter(None, dict.fromkeys([roles.person, roles.site, roles.label])))
    table = study.scans.loc[scans, columns].astype(object).fillna("")
    for suffix, scores in zip(COLUMN_SUFFIXES, stages.values(), strict=False):
        table[f"mean{suffix}"] = scores.scan_means
        if matches := scores.identification:
            nearest = pd.Series(scans[matches.nearest], scans[matches.queries])
            table[f"most_like{suffix}"] = nearest.reindex(scans, fill_value="")
    return table.rename_axis("scan")


def _write_notes(study: Study, computed: ReliabilityResult) -> list[str]:
    notes, scans, site = [], computed.features.scans, computed.features.sample.site
    if site and (site.codes < 0).any():
        names = format_list(scans[site.codes < 0])
        notes.append(f"Excluded from the scanner test for an unknown scanner: {names}.")
    if site and len(codes := np.flatnonzero(computed.design.site_sizes == 1)):
        names = format_list(site.names[code] for code in codes)
        notes.append(f"A scanner with one scan has no ICC and is not harmonised: {names}.")
    if study.roles.label:
        label = get_variable(study, study.roles.label, scans)
        notes += describe_site_confounding(computed.features.sample, label)
    agreement = computed.before.feature_agreement
    if agreement is not None and (n_constant := np.isnan(agreement).sum()):
        notes.append(f"No ICC for {format_count(n_constant, 'constant feature')}.")
    return notes
