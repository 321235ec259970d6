"""The panels of the Prediction page's tabs for a classifier or a regression."""

from typing import Any

from dash import html

from fcdash.study.model import Study
from fcdash.web.components.panels import Panels, build_collapsible, build_row


def build_answer(section: str) -> html.Section:
    panels = Panels(section)
    download = panels.build_action_button("Download model", "model")
    return panels.build_answer(html.Div(download, className="answer-actions"))


def build_class_scores() -> list:
    panels = Panels("classify")
    return [
        build_row(
            panels.build_plot("roc", "ROC curve", height=300),
            panels.build_plot("confusion", "Confusion matrix", height=300),
            panels.build_plot("scores", "Scans' scores", "Click to open a scan.", height=300),
        ),
        panels.build_table("metrics", "Metrics", "Beside baselines without brain data."),
        *_build_predictions(panels),
        build_collapsible("ROC points", panels.build_grid("roc", "Points of the ROC curve")),
        panels.build_notes(),
    ]


def build_outcome_scores() -> list:
    panels = Panels("outcome")
    return [
        panels.build_plot(
            "predictions",
            "Predicted against true",
            "The dashed line is a perfect prediction.",
            height=380,
        ),
        panels.build_table("metrics", "Metrics", "The covariates predict the unadjusted score."),
        *_build_predictions(panels),
        panels.build_notes(),
    ]


def _build_predictions(panels: Panels) -> list:
    return [
        panels.build_grid("predictions", "Predictions", "From models that never saw the person."),
        build_collapsible(
            "Every repeat and fold",
            panels.build_grid("fold_predictions", "Predictions of each repeat"),
            panels.build_grid("folds", "Each fold's model"),
        ),
    ]


def build_checks(study: Study, prefix: str) -> list:
    """Use separate sections, so that the checks do not delay the score."""
    panels, null = Panels(f"{prefix}checks"), Panels(f"{prefix}null")
    n_sites = study.scans[study.roles.site].nunique() if study.roles.site else 0
    height = max(260, 130 + 32 * n_sites)
    protocols = (
        []
        if prefix
        else [panels.build_plot("protocols", "Nested and non-nested selection", height=230)]
    )
    return [
        panels.build_status(),
        panels.build_findings("Should you believe it?"),
        build_row(
            panels.build_plot("sites", "Leave one site out", "With 95% intervals.", height=height),
            panels.build_plot(
                "learning_curve",
                "Learning curve",
                "While it rises, more people help.",
                height=height,
            ),
        ),
        *protocols,
        null.build_status(),
        null.build_plot("null", "Permuted labels", height=200),
    ]


def build_patterns(section: str) -> list:
    panels = Panels(section)
    return [
        panels.build_plot(
            "pattern_brain", "Largest patterns", "Covariance with the model's output.", height=320
        ),
        build_row(
            panels.build_plot("pattern_matrix", "Pattern by edge", height=420),
            panels.build_plot("network_patterns", "Pattern by network", height=420),
        ),
        build_row(
            panels.build_plot(
                "top_patterns", "Largest features", "With two standard errors.", height=440
            ),
            panels.build_grid("patterns", "Patterns", "Stability is over ten folds.", height=440),
        ),
    ]


def build_selection() -> html.Details:
    panels = Panels("classify")
    return build_collapsible(
        "Univariate F ranks",
        panels.build_plot("brain", "Most often among the strongest", height=340),
        build_row(
            panels.build_plot("connectogram", "Connectogram", height=420),
            panels.build_plot(
                "steadiness", "Selection frequency", "Folds overlap, so noise recurs.", height=420
            ),
        ),
        panels.build_grid("edges", "Strongest edges", "A rank is no test of significance."),
    )


def build_comparison(section: str) -> list:
    panels = Panels(section)
    metrics = panels.build_grid("comparison", "Every metric", "Leads are over the first.", grow=3)
    details: list[Any] = [metrics]
    if section == "compare":
        roc = panels.build_plot("roc", "ROC curves", "Of the first classifier.", height=340, grow=2)
        accuracy = panels.build_table("accuracy", "Accuracy", "With 95% intervals.")
        details = [accuracy, build_row(metrics, roc)]
    return [
        panels.build_answer(),
        build_row(
            panels.build_plot(
                "comparison", "Measures and models", "The best of many is biased upwards.", grow=3
            ),
            panels.build_plot("sites", "On a site left out", grow=2),
        ),
        *details,
        panels.build_notes(),
    ]
