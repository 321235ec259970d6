"""The headline, findings and methods text of the reliability analysis."""

from fcdash.analyses.reliability.compute import (
    PAIR_TYPES,
    ReliabilityResult,
    ReliabilityScores,
)
from fcdash.analyses.reliability.design import list_demographics
from fcdash.analyses.result import Finding, Highlight
from fcdash.features.description import HARMONISATION_DESCRIPTIONS
from fcdash.formatting import format_count, format_list, format_p_value, format_percent
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.statistics.mixed_model import FTest

MIN_ICC_GAIN = 0.02


def format_f_test(test: FTest) -> str:
    return f"F({test.df1}, {round(test.df2, 1):g}) = {test.f:.2f}"


def write_headline(computed: ReliabilityResult) -> str:
    scores, design = computed.before, computed.design
    scanners = scores.untestable_reason
    if test := scores.scanner_test:
        verb = "differ" if test.p <= ALPHA else "do not clearly differ"
        scanners = f"The scanners' means {verb} ({format_p_value(test.p)})."
        if scores.n_differing:
            features = format_count(len(computed.features.columns), "feature")
            scanners += f" Scanners differ in {scores.n_differing:,} of {features}."
    if not design.has_repeats:
        cause = "Nobody was scanned twice" if design.person.any() else "All scans are of one person"
        return f"{cause}, so people cannot be compared. {scanners}"
    if scores.person_over_scanner is None:
        if test:
            scanners = f"Nobody moved between shared scanners. {scanners}"
        if scores.identification is None:
            return f"Identifying people takes at least three features. {scanners}"
        score = scores.identification.score
        return (
            f"{format_percent(score.value)} of repeated scans are most similar to a scan of the "
            f"same person, where chance gives {format_percent(score.chance)}. {scanners}"
        )
    if not (dominant := scores.dominant_factor):
        people = format_count(scores.n_travelling, "travelling person", "travelling people")
        return f"Across {people}, neither person nor scanner clearly dominates. {scanners}"
    other = "scanner" if dominant == "person" else "person"
    if abs(scores.person_over_scanner - 0.5) < 0.4:
        return f"Scans group more by {dominant} than by {other}, though not always. {scanners}"
    return f"Scans group by {dominant}, not by {other}. {scanners}"


def build_highlights(computed: ReliabilityResult) -> list[Highlight]:
    highlights, scores = [], computed.before
    if scores.person_over_scanner is not None:
        value = format_percent(scores.person_over_scanner)
        highlights.append(Highlight("Person outweighs scanner", value, "chance 50%"))
    if scores.identification:
        score = scores.identification.score
        chance = f"chance {format_percent(score.chance)}"
        highlights.append(Highlight("Identification", format_percent(score.value), chance))
    if scores.discriminability:
        score = scores.discriminability
        chance = f"chance {score.chance:.2f}"
        highlights.append(Highlight("Discriminability", f"{score.value:.2f}", chance))
    if test := scores.scanner_test:
        highlights.append(Highlight("Scanner effect", format_f_test(test), format_p_value(test.p)))
    if scores.n_differing is not None:
        value = f"{scores.n_differing:,} of {len(computed.features.columns):,}"
        highlights.append(Highlight("Features that differ", value, "by scanner, at q ≤ 0.05"))
    return highlights


def build_findings(computed: ReliabilityResult) -> list[Finding]:
    before, after = computed.before, computed.after
    if not before.scanner_test:
        return []
    n_features = len(computed.features.columns)
    findings = [_assess_pooling(before, n_features), _compare_pair_distances(before)]
    if after:
        findings.append(
            _assess_harmonisation(before, after, computed.design.is_travelling, n_features)
        )
    return [finding for finding in findings if finding]


def _describe_scanner_effects(scores: ReliabilityScores, n_features: int) -> str:
    """Return a clause on what differs between scanners, or "" if nothing does."""
    subjects = []
    if scores.n_differing:
        subjects.append(f"{scores.n_differing:,} of {format_count(n_features, 'feature')}")
    if scores.scanner_test and scores.scanner_test.p <= ALPHA:
        subjects.append("the mean")
    return f"scanners differ in {' and in '.join(subjects)}" if subjects else ""


def _assess_pooling(scores: ReliabilityScores, n_features: int) -> Finding:
    question, effects = "Can the scanners be pooled?", _describe_scanner_effects(scores, n_features)
    if scores.dominant_factor == "scanner":
        reason = "a scan is closer to others from its scanner than to the same person elsewhere"
        return Finding(question, f"Not as measured: {reason}.", "warning")
    comparison = "people differ more than scanners do"
    if scores.dominant_factor is None:
        comparison = "these scans cannot show that people outweigh scanners"
    if effects and (p := scores.pooling_p or 0) > ALPHA:
        answer = f"Perhaps: {effects}, but not beyond chance for two tests ({format_p_value(p)})."
        return Finding(question, f"{answer} Scanner as a covariate is the safe choice.")
    if effects:
        answer = f"Only with scanner as a covariate, or harmonised: {effects}"
        conjunction = "although" if scores.dominant_factor else "and"
        return Finding(question, f"{answer}, {conjunction} {comparison}.", "warning")
    if scores.dominant_factor and scores.n_differing == 0:
        answer = f"Yes: {comparison}, and scanners clearly differ in no feature, nor in the mean."
        return Finding(question, answer, "good")
    if scores.n_differing is None:
        comparison = "there are too few people to test each feature"
    return Finding(question, f"Perhaps: no scanner effect is clear, but {comparison}.")


def _compare_pair_distances(scores: ReliabilityScores) -> Finding | None:
    medians = map(scores.pair_distances["p50"].get, PAIR_TYPES)
    same_both, other_scanner, other_person, other_both = medians
    if other_person and other_scanner:
        answer = (
            "Taking the distance between two people as 100%, a rescan lies "
            f"{format_percent(other_scanner / other_person)} away on another scanner"
        )
        if same_both:
            answer += f", and {format_percent(same_both / other_person)} on the same one"
    elif other_person and other_both:
        answer = (
            f"Two people's scans are typically {other_both / other_person:.2f} times as far apart "
            "on two scanners as on one"
        )
    else:
        return None
    return Finding("How much does the scanner matter?", f"{answer}.")


def _assess_harmonisation(
    before: ReliabilityScores, after: ReliabilityScores, is_travelling: bool, n_features: int
) -> Finding:
    """Without travelling people, a scanner's offset is indistinguishable from its people's."""
    question = "Does harmonising help?"
    old_icc, new_icc = (scores.median_iccs["icc_feature_agreement"] for scores in (before, after))
    if not is_travelling or old_icc is None or new_icc is None:
        reason = "Harmonising equalises the means by construction, so a high p proves nothing."
        return Finding(question, f"Cannot tell unless most repeats change scanner. {reason}")
    change = f"the median feature's ICC(1,1) goes from {old_icc:z.2f} to {new_icc:z.2f}."
    if effects := _describe_scanner_effects(after, n_features):
        change += f" Afterwards, {effects}."
    elif before.n_differing and after.n_differing == 0:
        change += " No feature differs afterwards, as expected by construction."
    if new_icc > max(old_icc, 0) + MIN_ICC_GAIN:
        return Finding(question, f"Yes: {change}", "good")
    return Finding(question, f"{'Hardly' if new_icc > old_icc > 0 else 'No'}: {change}")


def write_methods(computed: ReliabilityResult) -> list[str]:
    scores, design, sample = computed.before, computed.design, computed.features.sample
    sentences = []
    if scores.scanner_test:
        model = "one-way ANOVA"
        if design.has_repeats or sample.family:
            terms = "person and any session within person"
            if sample.family:
                terms = "family and, where estimable, person within family"
            model = (
                f"a linear mixed model with scanner fixed, and {terms} random (REML, "
                "Satterthwaite's degrees of freedom)"
            )
        sentences.append(f"Scanner effects on each scan's mean feature were tested by {model}.")
    if scores.feature_tests:
        sentences.append(scores.feature_tests.method)
    if len(scores.group_iccs):
        sentences.append(
            "The ICC(3,1) of a person or scanner took the features as targets and that person's or "
            "scanner's scans as raters."
        )
    if design.has_repeats:
        sentences += [
            "The ICC of each feature took people as targets: ICC(1,1) for absolute agreement, and "
            f"ICC(3,1) for consistency, with {design.rater_name} as the raters.",
            "Discriminability was the probability that a Euclidean distance within a person was "
            "below one between people [discriminability].",
        ]
    if scores.identification:
        sentences.append(
            "Identification was the share of repeated scans that correlated most with another "
            "scan of the same person [identification]."
        )
    if computed.after:
        method = HARMONISATION_DESCRIPTIONS[computed.harmonisation]
        if preserved := [variable.role for variable in list_demographics(sample)]:
            method += f", preserving {format_list(preserved)}"
        held_out = "For the scanner tests, the fit excluded the person being scored"
        if design.is_travelling:
            held_out = (
                "For the scanner tests and ICCs, the fit excluded the person being scored and had "
                "a random intercept for person"
            )
        sentences.append(
            f"Scores were repeated after harmonising by {method}. {held_out}; the other scores "
            "used one fit on all scans, blind to person."
        )
    return sentences
