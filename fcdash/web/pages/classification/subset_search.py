"""The Prediction page's tab for subsets of states."""

from fcdash.analyses.classify_states import classify_states
from fcdash.features.states.windows import MAX_STATES
from fcdash.web.components.controls import Controls
from fcdash.web.components.panels import Panels, build_collapsible, build_row
from fcdash.web.pages.classification.tab_sections import TabSection
from fcdash.web.view import View

# The other tabs have other defaults for these, so here they have separate URL keys.
URL_KEYS = {name: f"subset_{name}" for name in ("window", "folds", "repeats")}


SECTION = TabSection(classify_states, live=False, url_keys=URL_KEYS)


def build_controls(view: View, folds: dict[str, str]) -> list:
    controls = Controls(view, SECTION.control_model)
    return [
        controls.build_multi_select(
            "orders", [str(order) for order in range(2, MAX_STATES + 1)], empty=""
        ),
        controls.build_select("shown_order", [], reset_by=["orders"]),
        controls.build_slider("subset_window", high=80),
        controls.build_select("subset_folds", folds),
        controls.build_slider("subset_repeats", high=20),
        controls.build_switch("state_metrics"),
    ]


def build_panels() -> list:
    panels = Panels("subsets")
    repeats = "A point for each repeat. Non-nested selects the subset on the test scans."
    return [
        panels.build_answer(),
        panels.build_plot("accuracy", "Accuracy by model order", repeats, height=320),
        panels.build_findings("Should you believe it?"),
        panels.build_table("balanced_accuracy", "Mean balanced accuracy, and the search that ran"),
        build_row(
            panels.build_plot("chosen", "How often each state is chosen", height=260),
            panels.build_plot("sizes", "Accuracy by subset size", height=260),
        ),
        panels.build_plot(
            "states", "Each group's states", "With how often each is chosen.", height=440
        ),
        build_collapsible("Every repeat", panels.build_grid("scores", "Accuracy of each repeat")),
        build_collapsible(
            "Every state", panels.build_grid("chosen", "Share of folds that chose each state")
        ),
        panels.build_notes(),
    ]
