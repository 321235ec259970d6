"""The sentences of `contrast`."""

from fcdash.analyses.contrast.compute import ContrastResult
from fcdash.analyses.result import Finding, Highlight
from fcdash.formatting import format_count, format_list, format_p_value
from fcdash.methods.statistics import network_inference as nbs
from fcdash.methods.statistics.glm import ModelFit

CORRECTION_TITLES = {"fdr": "FDR", "max_t": "max-t", "nbs": "NBS", "tfnbs": "threshold-free NBS"}
VARIANCE_TITLES = {
    "pooled": "Least squares",
    "clustered": "Cluster-robust standard errors",
    "unequal": "Robust standard errors",
}


def build_headline(computed: ContrastResult) -> str:
    parameters, effect, view = computed.parameters, computed.effect, computed.input.view
    if effect.contrast is None:
        return (
            f"No {view.noun} can be credited to {effect.design.term}: it cannot be told apart from "
            f"{format_list(effect.collinear)}, as when each site scanned one group."
        )
    if column := computed.input.circular_column:
        return (
            f"{column} was derived from this measure, so its {view.noun}s differ by construction. "
            "These are effect sizes, without p values."
        )
    count = int(computed.is_significant.sum())
    subject = (
        f"{count:,} of {format_count(len(view.names), view.noun)}" if count else f"No {view.noun}"
    )
    is_plural = count > 1
    rate = f"a false discovery rate of {parameters.fdr * 100:.3g}%"
    if familywise := computed.familywise:
        method = CORRECTION_TITLES[parameters.correction]
        if familywise.components is not None:
            method += f", |t| > {parameters.threshold:.3g}"
            n_components = len(set(familywise.components[computed.is_significant]))
            subject = "No component of edges"
            if count:
                components = format_count(n_components, "component")
                subject = f"{format_count(count, 'edge')} in {components}"
        rate = f"a family-wise error rate of {parameters.alpha * 100:.3g}% ({method})"
    adjustment = f", adjusted for {format_list(effect.covariates)}" if effect.covariates else ""
    text = f"{subject} {_describe_effect(computed, is_plural)} at {rate}{adjustment}."
    sample = view.features.sample
    if sample.removes_site and sample.site and sample.site.column == effect.design.term:
        text += f" Harmonisation removed the effect of {sample.site.column} beforehand."
    return text


def describe_direction(computed: ContrastResult) -> str:
    """Return what a positive t means; "" for an F test."""
    label, interaction, fit = (
        computed.input.label,
        computed.input.interaction,
        computed.effect.contrast,
    )
    if fit is None or fit.t is None:
        return ""
    groups = [label.format_level(label.names[code]) for code in computed.input.groups]
    direction = " − ".join(groups) or f"slope on {label.column}"
    if interaction is None:
        return direction
    levels = [
        interaction.format_level(interaction.names[c]) for c in sorted(set(interaction.codes))
    ]
    modifier = interaction.column if interaction.is_continuous else f"({' − '.join(levels)})"
    return f"({direction}) × {modifier}"


def build_highlights(computed: ContrastResult, fit: ModelFit) -> list[Highlight]:
    view, significant = computed.input.view, computed.is_significant
    n_tested, n_nominal = len(view.names), int((fit.p <= 0.05).sum())
    detail = f"of {format_count(n_tested, view.noun)}"
    if fit.t is not None and significant.any():
        n_positive = int((fit.t[significant] > 0).sum())
        detail = f"{n_positive:,} positive, {significant.sum() - n_positive:,} negative"
    smallest = Highlight("Smallest q", f"{fit.q.min():.2g}")
    if familywise := computed.familywise:
        draws = format_count(len(familywise.null_maxima), "permutation")
        smallest = Highlight("Smallest corrected p", f"{familywise.p.min():.2g}", draws)
    scans = format_count(len(view.features.scans), "scan")
    return [
        Highlight("Significant", f"{significant.sum():,}", detail),
        Highlight("p ≤ 0.05, uncorrected", f"{n_nominal:,}", f"chance {0.05 * n_tested:,.0f}"),
        smallest,
        Highlight("People", f"{computed.effect.design.n_people:,}", f"with {scans}"),
    ]


def build_formula(computed: ContrastResult) -> str:
    label, interaction = computed.input.label, computed.input.interaction
    terms = [label.column]
    if interaction:
        terms += [interaction.column, computed.effect.design.term]
    return f"{computed.input.view.noun} ~ {' + '.join([*terms, *computed.effect.covariates])}"


def build_findings(computed: ContrastResult) -> list[Finding]:
    design, fit = computed.effect.design, computed.test
    findings = [Finding("Formula", build_formula(computed))]
    if fit:
        df = f"{round(fit.df_error, 1):g}"
        test = f"F({fit.df_label}, {df}) of {design.term}"
        if fit.t is not None:
            test = f"t({df}), {describe_direction(computed)}"
        findings.append(Finding("Test", f"{test}. {VARIANCE_TITLES[design.variance]}."))
    familywise = computed.familywise
    if familywise and familywise.components is not None and familywise.components.any():
        size = format_count(familywise.observed_maximum, "edge")
        answer = (
            f"{size}, {format_p_value(familywise.p.min())}. The p value belongs to the component, "
            "not to any one of its edges."
        )
        findings.append(Finding("Largest component", answer))
    return findings


def build_methods(computed: ContrastResult) -> list[str]:
    effect, parameters, familywise = computed.effect, computed.parameters, computed.familywise
    if effect.contrast is None:
        return [effect.model_description]
    if column := computed.input.circular_column:
        return [
            f"Effect sizes came from the linear model {build_formula(computed)}. No test was made, "
            f"since {column} was derived from the same measure."
        ]
    tests = format_count(len(computed.input.view.names), computed.input.view.noun)
    sentences = [effect.model_description, *_describe_comparison(computed)]
    if familywise is None:
        return [
            *sentences,
            f"The false discovery rate over the {tests} was controlled at {parameters.fdr:g} by "
            "the Benjamini-Hochberg procedure [fdr].",
        ]
    is_signed = effect.contrast.t is not None
    signs = (
        ", each sign apart and corrected for both" if is_signed else ", with F matched to t by p"
    )
    procedure = {
        "max_t": "the maximum statistic over features",
        "nbs": "the network-based statistic [nbs]: the number of edges in connected components of "
        f"|t| > {parameters.threshold:g}{signs}",
        "tfnbs": "the threshold-free network-based statistic [tfnbs] "
        f"(E = {nbs.TFNBS_EXTENT_POWER}, H = {nbs.TFNBS_HEIGHT_POWER}, "
        f"|t| from {nbs.TFNBS_HEIGHTS[0]:g} in steps of {nbs.TFNBS_STEP}){signs}",
    }[parameters.correction]
    return [
        *sentences,
        f"The family-wise error rate over the {tests} was controlled at {parameters.alpha:g} by "
        f"{procedure}. Its null distribution came from {len(familywise.null_maxima):,} "
        f"{familywise.resampling} [permutation_glm].",
    ]


def _describe_comparison(computed: ContrastResult) -> list[str]:
    """Name the tested pair of groups, or the pairwise tests that follow an F test."""
    label, groups = computed.input.label, computed.input.groups
    if len(groups) < len(computed.input.levels):
        return [
            f"The contrast was {describe_direction(computed)}, in the model of all "
            f"{len(computed.input.levels)} groups of {label.column}."
        ]
    if computed.has_pairwise:
        return [
            "Each pair of groups was also compared in that model, with one false discovery rate "
            "over all pairs and features."
        ]
    return []


def _describe_effect(computed: ContrastResult, is_plural: bool) -> str:
    label, groups = computed.input.label, computed.input.groups
    ending, pair = "" if is_plural else "s", ""
    if len(groups) < len(computed.input.levels):
        pair = f" ({label.names[groups[0]]} against {label.names[groups[1]]})"
    if computed.input.interaction:
        return f"show{ending} a {computed.effect.design.term} interaction{pair}"
    if label.is_continuous:
        return f"{'are' if is_plural else 'is'} associated with {label.column}"
    return f"differ{ending} by {label.column}{pair}"
