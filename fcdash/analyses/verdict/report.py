"""The result of `verdict`."""

from collections.abc import Callable

import pandas as pd

from fcdash.analyses.clustering import findings
from fcdash.analyses.clustering.compute import MIN_SCANS
from fcdash.analyses.clustering.evidence import select_confounds
from fcdash.analyses.clustering.report import (
    NO_LABEL_MESSAGE,
    build_scan_table,
    describe_agreement,
    describe_clustering,
)
from fcdash.analyses.result import Finding, Result
from fcdash.analyses.verdict.compute import Verdict
from fcdash.figures.theme import Figure
from fcdash.figures.verdict import plot_associations, plot_null_distribution
from fcdash.formatting import format_count, format_list, format_p_value, format_percent
from fcdash.methods.clustering.ward import HierarchicalClusterer
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.validation.outliers import MIN_CLUSTER_UNITS
from fcdash.methods.validation.stability import SUBSAMPLE_FRACTION

MIN_TESTABLE_SCANS = 6


def report_verdict(verdict: Verdict) -> Result:
    embedding, sample, evidence = verdict.embedding, verdict.sample, verdict.evidence
    stability = findings.build_stability_table(evidence.labels, evidence.jaccard)
    agreement, stable_count = evidence.agreement, int((stability["verdict"] == "stable").sum())
    columns = {"cluster": evidence.labels, "extreme": evidence.is_extreme}
    return Result(
        headline=_format_headline(verdict, stable_count),
        summary={
            "n_scans": len(sample.scans),
            "n_people": sample.n_people,
            "n_clusters": evidence.n_clusters,
            "n_outliers": (evidence.labels < 0).sum(),
            "n_stable": None if embedding.uses_label_selection else stable_count,
            "structure_p": _get_structure_p(verdict),
            **findings.summarise_statistic(evidence.structure, evidence.candidate_index),
            "purity": agreement and agreement.purity.overall,
            "chance_purity": agreement and agreement.chance_purity,
            "label_p": _get_label_p(verdict),
            "strongest_confound": next(iter(select_confounds(evidence.associations).index), None),
        },
        findings=_list_findings(verdict, stability),
        figure_factories=_list_figures(verdict),
        table_factories={
            "clusters": lambda: build_scan_table(embedding.study, sample, columns),
            "stability": lambda: stability,
            "confounds": lambda: evidence.associations,
        },
        notes=[*_describe_outliers(verdict), *embedding.features.notes],
        methods=_list_methods(verdict),
        sample=sample,
    )


def _get_structure_p(verdict: Verdict) -> float | None:
    evidence = verdict.evidence
    if verdict.embedding.uses_label_selection or (evidence.is_split and not evidence.structure):
        return None
    if evidence.structure is None or evidence.n_clusters < 2:
        return 1.0
    return float(evidence.structure.p_values[evidence.candidate_index])


def _get_label_p(verdict: Verdict) -> float | None:
    if agreement := verdict.evidence.agreement:
        return agreement.p
    label = verdict.sample.label
    return verdict.evidence.associations["p"].get(label.column) if label else None


def _format_headline(verdict: Verdict, stable_count: int) -> str:
    evidence, label = verdict.evidence, verdict.sample.label
    if explanation := findings.format_explanation(evidence.associations):
        return explanation
    if evidence.n_clusters < 2:
        return _describe_no_clusters(verdict)
    structure_p, label_p = _get_structure_p(verdict), _get_label_p(verdict)
    follows_label = label_p is not None and label_p <= ALPHA
    if label and verdict.embedding.uses_label_selection:
        if not follows_label:
            return "No evidence of clusters: edges selected by permuted labels do as well."
        return (
            f"The match with {label.column} exceeds that of permuted labels, but label-guided "
            "features cannot show that there are clusters."
        )
    # Above a tree, the headline of `hierarchy` judges the label.
    is_tree = isinstance(verdict.clusterer, HierarchicalClusterer)
    if structure_p is None or evidence.structure is None:
        units = findings.format_units(verdict.sample)
        text = f"With only {units}, the clusters cannot be tested for structure"
    elif structure_p > ALPHA:
        reason = findings.describe_null_reason(evidence.structure, evidence.candidate_index)
        text = f"No evidence of clusters: {reason}"
        if label and follows_label and not is_tree:
            text += f". The split does follow {label.column}"
    else:
        text = f"{evidence.n_clusters} stable clusters"
        if stable_count < evidence.n_clusters:
            text = f"Real structure, with {stable_count} of {evidence.n_clusters} clusters stable"
        if count := (evidence.is_extreme | evidence.is_in_small_cluster).sum():
            text += f" and {format_count(count, 'outlier')}"
        if label and label_p is not None:
            text += f"; they {'follow' if follows_label else 'do not follow'} {label.column}"
    if len(confounds := select_confounds(evidence.associations)):
        subject = "The split varies" if (structure_p or 0) > ALPHA else "The clusters vary"
        text += f". {subject} with {findings.format_columns(confounds.index)}"
    return f"{text}."


def _describe_no_clusters(verdict: Verdict) -> str:
    evidence = verdict.evidence
    if evidence.is_split:
        return (
            f"No evidence of clusters: the split leaves no two groups of {MIN_CLUSTER_UNITS} "
            "people or more."
        )
    if evidence.n_clusters == 0:
        return "No clusters to judge: every scan is an outlier."
    if len(evidence.labels) < MIN_TESTABLE_SCANS:
        return f"Too few scans to look for clusters: there are only {len(evidence.labels)}."
    return "No evidence of clusters: the scans form one group."


def _describe_outliers(verdict: Verdict) -> list[str]:
    scans, evidence = verdict.sample.scans, verdict.evidence
    notes = findings.describe_small_clusters(scans[evidence.is_in_small_cluster])
    if len(extreme := scans[evidence.is_extreme]):
        count = format_count(len(extreme), "extreme scan")
        notes.insert(0, f"The tests exclude {count}, far from all others: {format_list(extreme)}.")
    return notes


def _list_findings(verdict: Verdict, stability: pd.DataFrame) -> list[Finding]:
    evidence, sample = verdict.evidence, verdict.sample.take(~verdict.evidence.is_extreme)
    outliers = [Finding("Any outliers?", note, "warning") for note in _describe_outliers(verdict)]
    confounds = findings.build_confound_finding(evidence.associations, sample)
    if evidence.n_clusters < 2:
        no_clusters = Finding(findings.STRUCTURE_QUESTION, _describe_no_clusters(verdict))
        return [no_clusters, confounds, *outliers] if evidence.is_split else [no_clusters]
    if verdict.embedding.uses_label_selection:
        answer = "Cannot tell: edges selected by the label form clusters even in pure noise."
        structure = Finding(findings.STRUCTURE_QUESTION, answer, "warning")
    else:
        index = evidence.candidate_index
        structure = findings.build_structure_finding(evidence.structure, index, sample)
    stable, chance = _build_stability_finding(stability), _build_chance_finding(verdict)
    return [structure, stable, confounds, chance, *outliers]


def _build_stability_finding(stability: pd.DataFrame) -> Finding:
    question, is_stable = "Is it stable?", stability["verdict"] == "stable"
    if stability.empty:
        return Finding(question, "Not tested: the label selected the features of every subsample.")
    subsamples = f"in subsamples of {format_percent(SUBSAMPLE_FRACTION)} of people"
    if is_stable.all():
        lowest = stability["jaccard"].min()
        answer = f"Yes: every cluster recurs {subsamples} (Jaccard {lowest:.2f} or more)."
        return Finding(question, answer, "good")
    clauses = []
    for name in "stable", "doubtful", "not stable":
        clusters = stability.index[stability["verdict"] == name]
        if len(clusters) == 1:
            clauses.append(f"cluster {clusters[0]} is {name}")
        elif len(clusters):
            clauses.append(f"clusters {format_list(clusters)} are {name}")
    answer = f"{'In part' if is_stable.any() else 'No'}: {subsamples}, {'; '.join(clauses)}."
    return Finding(question, answer, "warning")


def _build_chance_finding(verdict: Verdict) -> Finding:
    question, label, p = "What would chance give?", verdict.sample.label, _get_label_p(verdict)
    if label is None:
        return Finding(question, NO_LABEL_MESSAGE)
    if p is None:
        return Finding(question, f"Not tested: {label.column} has values in under two clusters.")
    permutations = f"Permutations of {label.column}"
    if agreement := verdict.evidence.agreement:
        if agreement.repeats_selection:
            permutations += ", each selecting its own edges,"
        null = f"a purity of {format_percent(agreement.chance_purity)}"
        observed = format_percent(agreement.purity.overall)
    else:
        row = verdict.evidence.associations.loc[label.column]
        null, observed = f"{row['effect_size']} = {row['chance']:.2f}", f"{row['effect']:.2f}"
    answer = f"{permutations} give {null}; the real values give {observed} ({format_p_value(p)})."
    return Finding(question, answer, "good" if p <= ALPHA else "warning")


def _list_figures(verdict: Verdict) -> dict[str, Callable[[], Figure]]:
    evidence, figures = verdict.evidence, {}
    if structure := evidence.structure:
        figures["structure"] = lambda: plot_null_distribution(
            structure.statistics[evidence.candidate_index],
            structure.null_statistics[:, evidence.candidate_index],
            findings.format_statistic_title(structure),
            "Null data sets",
        )
    if len(evidence.associations):
        figures["confounds"] = lambda: plot_associations(evidence.associations)
    if (agreement := evidence.agreement) and evidence.is_split:
        title = "Purity, label-guided" if agreement.repeats_selection else "Purity"
        figures["chance"] = lambda: plot_null_distribution(
            agreement.purity.overall, agreement.null_purities, title, "Permutations of the label"
        )
    return figures


def _list_methods(verdict: Verdict) -> list[str]:
    evidence, sample = verdict.evidence, verdict.sample
    sentences = list(verdict.embedding.features.methods)
    if len(sample.scans) >= MIN_SCANS:
        sentences.append(describe_clustering(verdict.clusterer, verdict.clustering))
    if evidence.agreement:
        sentences.append(describe_agreement(evidence.agreement))
    if count := evidence.is_extreme.sum():
        sentences.append(f"The following tests excluded {format_count(count, 'extreme scan')}.")
    if evidence.structure:
        tested_sample = sample.take(~evidence.is_extreme)
        sentences.append(findings.describe_structure_test(evidence.structure, tested_sample))
    if len(evidence.jaccard):
        sentences.append(findings.describe_subsampling())
    return sentences + findings.describe_associations(evidence.associations)
