"""The results on scanners and repeated scans."""

from collections.abc import Iterator

from fcdash.analyses.result import Result
from fcdash.export.results.notation import Tables, format_df
from fcdash.formatting import format_count, format_number, format_p_value
from fcdash.methods.statistics.corrections import ALPHA


def describe_reliability(result: Result, tables: Tables) -> Iterator[str]:
    scores, harmonised = result.summary["before"], result.summary["after"]
    if (share := result.summary["person_over_scanner"]) is not None:
        yield (
            "A scan was closer to the same person on another scanner than to another person on "
            f"the same scanner in {share:.0%} of comparisons (chance = 50%)."
        )
    if scores["identification"] is not None:
        yield (
            f"Participants were identified from {scores['identification']:.0%} of their repeated "
            f"scans (chance = {scores['chance_identification']:.0%})."
        )
    if scores["discriminability"] is not None:
        yield (
            f"Discriminability was {scores['discriminability']:.2f} "
            f"(chance = {scores['chance_discriminability']:.2f})."
        )
    if (p := scores["scanner_p"]) is not None:
        dfs = ", ".join(format_df(scores[key]) for key in ("scanner_df1", "scanner_df2"))
        yield (
            f"The mean over features {'differed' if p <= ALPHA else 'did not clearly differ'} "
            f"between scanners (F({dfs}) = {scores['scanner_f']:.2f}, {format_p_value(p)})."
        )
    if (count := scores["n_features_differing"]) is not None:
        features = format_count(count, "feature") if count else "no feature"
        yield f"At a false discovery rate of 5%, scanners differed in {features}."
    if (icc := scores["icc_feature_agreement"]) is not None:
        text = f"The median ICC(1,1) of a feature was {format_number(icc)}"
        if harmonised and (new_icc := harmonised["icc_feature_agreement"]) is not None:
            text += f", and {format_number(new_icc)} after harmonisation"
        yield f"{text}."
