"""Display titles for the identifiers of columns and options."""

import re

import pandas as pd

from fcdash.study.model import Study

COLUMN_HEADINGS = {
    "excess_q": "q beyond surrogates",
    "f": "F",
    "fpr": "False positive rate",
    "k": "k",
    "p": "p",
    "q": "q",
    "r": "r",
    "r2": "R²",
    "t": "t",
    "x": "x",
    "y": "y",
    "z": "z",
    "icc_1_1": "ICC(1,1)",
    "icc_3_1": "ICC(3,1)",
    "min_samples": "Minimum samples",
    "n_clusters": "Clusters",
    "n_features": "Features",
    "n_scans": "Scans",
    "n_test": "Test scans",
    "n_train": "Training size",
    "null_99": "99th percentile of permutations",
    "null_99_free": "99th percentile, free permutations",
    "one_group_ari": "ARI of the unimodal null",
    "partial_eta_squared": "Partial η²",
    "share_strongest": "Folds among strongest",
    "share_used": "Folds used",
    "snr_db": "SNR (dB)",
    "surrogate_q": "q in surrogates",
    "tr": "TR (s)",
}
ACRONYMS = "ari auc cpm dbscan fdr fpr fwer gmm hdbscan icc mae nbs optics roc sd snr svm tfnbs"
SPELLINGS = {word: word.upper() for word in ACRONYMS.split()} | {"combat": "ComBat"}
QUALIFIED_NAME = re.compile(r"(.+)_(low|high|min|max|harmonised)")


def format_title(name: str) -> str:
    """Return a snake_case identifier as a title: "roc_curve" gives "ROC curve"."""
    words = " ".join(SPELLINGS.get(word, word) for word in name.split("_"))
    return words[:1].upper() + words[1:]


def format_headings(table: pd.DataFrame, study: Study) -> list[str]:
    """Return each column's heading: from `attrs["headings"]`, the user's name, or a title."""
    overrides = table.attrs.get("headings", {})
    user_names = [study.scans.columns, pd.Index(study.regions["name"]), study.tables]
    user_names += [features.values.columns for features in study.tables.values()]
    return [
        overrides.get(name)
        or (name if any(name in names for names in user_names) else _format_heading(name))
        for name in map(str, table.columns)
    ]


def _format_heading(name: str) -> str:
    """Format only the first word: the rest may be a group's name. An edge's name is unchanged."""
    if fold_column := re.fullmatch(r"fold_(\d+)", name):
        return f"Fold in repeat {fold_column[1]}"
    first, space, rest = re.sub("^score_", "score ", name).partition(" ")
    if not re.fullmatch(r"[a-z0-9_]+", first) or " ~ " in name or rest == "(participants)":
        return name
    if qualified := QUALIFIED_NAME.fullmatch(name):
        return f"{_format_heading(qualified[1])}, {qualified[2]}"
    return COLUMN_HEADINGS.get(first, format_title(first)) + space + rest
