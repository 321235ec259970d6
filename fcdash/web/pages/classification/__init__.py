"""Prediction: a classifier or a regression in depth, measures side by side, and saved models.

The label's type decides which of the two analyses the page shows.
"""

from collections.abc import Callable

from dash import html

from fcdash.analyses.base import Analysis
from fcdash.analyses.classify import classify, compare_classifiers
from fcdash.analyses.classify.parameters import ClassifyParameters, ComparisonParameters
from fcdash.analyses.predict_outcome import compare_regressors, predict_outcome
from fcdash.analyses.predict_outcome.parameters import (
    OutcomeParameters,
    RegressorComparisonParameters,
)
from fcdash.analyses.prediction.comparison import get_default_measures
from fcdash.analyses.prediction.text import CLASSIFIER_TITLES, REGRESSOR_TITLES
from fcdash.features.measures import get_measure_titles, is_state_metrics
from fcdash.features.variables import (
    get_variable,
    list_colouring_columns,
)
from fcdash.web.components import shared_controls as shared
from fcdash.web.components.controls import Controls, build_tabs, show_when
from fcdash.web.components.layout import SCAN_SECTION, build_page_layout
from fcdash.web.page import Page, Section
from fcdash.web.pages.classification import panels, saved_models, subset_search
from fcdash.web.results import download_model
from fcdash.web.view import View

TABS = {
    "score": "Score",
    "checks": "Checks",
    "edges": "What the model uses",
    "compare": "Compare measures",
    "subsets": "Subsets of states",
    "apply": "Apply a model",
}
SINGLE_MODEL_TABS = ["score", "checks", "edges"]
MEASURE_TABS = [*SINGLE_MODEL_TABS, "compare"]
TRAINING_TABS = [*MEASURE_TABS, "subsets"]
SELECTIONS = {
    "auto": "Automatic",
    "all": "All",
    "significant": "ANOVA p ≤ 0.05",
    "strongest": "The strongest",
}
HOLDOUT_WARNING = (
    "“Hold out” does not apply to this tab, which also uses the held-out scans. A choice made from "
    "it inflates the hold-out score; remove those scans with “Filter scans” while you choose."
)
N_PERMUTATIONS = 199
WITHOUT_CHECKS = {"permutations": 0, "checks": False}


def build_layout(view: View) -> html.Div:
    study = view.study
    controls = Controls(view, ClassifyParameters)
    comparison_controls = Controls(view, ComparisonParameters)
    continuous = [
        column
        for column in study.scans.select_dtypes(float)
        if get_variable(study, column, study.scans.index).is_continuous
    ]
    categorical = [*study.scans.columns.difference(continuous), "null"]  # "null" is no label
    if (label := view.get("label")) and label not in continuous:
        categorical.append(label)  # the classifier reports an unknown column

    def show_by_label_type(
        classification: list, regression: list, tab: str | list[str]
    ) -> html.Div:
        return show_when(
            show_when(*classification, label=categorical),
            show_when(*regression, label=continuous),
            tab=tab,
        )

    folds = {str(count): f"{count} folds" for count in (3, 5, 10, 20)}
    if study.roles.site:
        folds[study.roles.site] = "One site at a time"
    measures = {
        m: t for m, t in get_measure_titles(study).items() if not is_state_metrics(study, m)
    }
    covariates = {"none": "None"} | {column: column for column in list_colouring_columns(study)}
    conditions = shared.list_group_conditions(study)
    regressor_controls = Controls(view, RegressorComparisonParameters)
    return build_page_layout(
        view,
        controls=[
            show_when(
                shared.build_label_select(controls, allow_continuous=True), tab=TRAINING_TABS
            ),
            show_when(shared.build_measure_select(controls), tab=MEASURE_TABS),
            show_by_label_type(
                [controls.build_select("classifier", CLASSIFIER_TITLES)],
                [Controls(view, OutcomeParameters).build_select("model", REGRESSOR_TITLES)],
                SINGLE_MODEL_TABS,
            ),
            show_when(
                comparison_controls.build_multi_select(
                    "against", measures, "Add", get_default_measures(study)
                ),
                tab="compare",
            ),
            show_by_label_type(
                [comparison_controls.build_multi_select("classifiers", CLASSIFIER_TITLES)],
                [regressor_controls.build_multi_select("models", REGRESSOR_TITLES)],
                "compare",
            ),
            show_when(
                controls.build_multi_select("covariates", covariates, "Automatic"),
                tab=TRAINING_TABS,
            ),
            show_when(
                controls.build_multi_select("holdout", conditions, "None"),
                tab=SINGLE_MODEL_TABS,
            ),
            show_when(
                controls.build_select("folds", folds),
                controls.build_slider("repeats", high=20),
                tab=SINGLE_MODEL_TABS,
                holdout=False,
                or_when={"tab": "compare"},
            ),
            show_when(*subset_search.build_controls(view, folds), tab="subsets"),
            show_when(*saved_models.build_controls(view, conditions), tab="apply"),
        ],
        more=[
            show_by_label_type(
                [
                    controls.build_select("selection", SELECTIONS),
                    controls.build_slider("n_features", high=1000),
                    controls.build_select("positive", (), empty="Automatic", reset_by=["label"]),
                ],
                [],
                MEASURE_TABS,
            ),
            show_when(
                controls.build_select("level"),
                *shared.build_feature_controls(controls),
                tab=MEASURE_TABS,
            ),
            *shared.build_scan_controls(controls),
            controls.build_slider("seed", high=99),
        ],
        results=[
            build_tabs(TABS),
            show_when(
                html.P(HOLDOUT_WARNING, className="card warning"),
                tab=["compare", "subsets"],
                holdout=True,
            ),
            show_by_label_type(
                [panels.build_answer("classify")],
                [panels.build_answer("outcome")],
                SINGLE_MODEL_TABS,
            ),
            show_by_label_type(panels.build_class_scores(), panels.build_outcome_scores(), "score"),
            show_by_label_type(
                panels.build_checks(study, ""), panels.build_checks(study, "outcome_"), "checks"
            ),
            show_by_label_type(
                [*panels.build_patterns("classify"), panels.build_selection()],
                panels.build_patterns("outcome"),
                "edges",
            ),
            show_by_label_type(
                panels.build_comparison("compare"),
                panels.build_comparison("outcome_compare"),
                "compare",
            ),
            show_when(*subset_search.build_panels(), tab="subsets"),
            show_when(*saved_models.build_panels(), tab="apply"),
        ],
    )


def _build_sections(analysis: Analysis, name: str, prefix: str) -> dict[str, Section]:
    actions: dict[str, Callable] = {"model": download_model}
    return {
        name: Section(analysis, live=False, fixed=WITHOUT_CHECKS, actions=actions),
        f"{prefix}checks": Section(analysis, live=False, fixed=WITHOUT_CHECKS | {"checks": True}),
        f"{prefix}null": Section(
            analysis,
            live=False,
            fixed=WITHOUT_CHECKS | {"permutations": N_PERMUTATIONS},
            button=lambda view: f"Test against {N_PERMUTATIONS} permutations",
        ),
    }


PAGE = Page(
    "classification",
    "Prediction",
    build_layout,
    {
        **_build_sections(classify, "classify", ""),
        **_build_sections(predict_outcome, "outcome", "outcome_"),
        "compare": Section(compare_classifiers, live=False),
        "outcome_compare": Section(compare_regressors, live=False),
        "subsets": subset_search.SECTION,
        "apply": saved_models.SECTION,
        **SCAN_SECTION,
    },
    register_callbacks=saved_models.register_routes,
)
