"""The Replication tab of the Subtypes page."""

from typing import Any

from fcdash.analyses.replication import replicate_clusters
from fcdash.study.workspace import list_studies
from fcdash.web.components.controls import Controls, Options, show_when
from fcdash.web.components.panels import Panels, build_collapsible, build_row
from fcdash.web.components.verdict import require_button_if_large
from fcdash.web.page import Section
from fcdash.web.view import View

REPLICATION_SECTION = {
    "replication": Section(
        replicate_clusters,
        live=False,
        fixed={"colour": None},
        button=require_button_if_large("Test the replication"),
    )
}


def build_replication_controls(view: View, groups: Options) -> list[Any]:
    """`groups` are the "COLUMN=VALUE" conditions that can be held out."""
    controls = Controls(view, replicate_clusters.parameters)
    others = {study.id: study.name for study in list_studies() if study.id != view.get("study")}
    widgets = [controls.build_multi_select("holdout", groups, "Automatic")]
    if others:
        widgets.append(controls.build_select("second_study", others, empty="None"))
    if view.study.roles.site:
        changes = ["holdout", "second_study", "reference"]
        select = controls.build_select("split", [], reset_by=changes)
        widgets.append(show_when(select, holdout=False, second_study=False))
    return widgets


def build_replication_panels() -> list[Any]:
    panels = Panels("replication")
    return [
        panels.build_answer(prompt="Do the subtypes recur in held-out scans?"),
        build_row(
            panels.build_plot("cohorts", "Both cohorts", "Held-out scans as assigned.", grow=2),
            panels.build_plot("replication_null", "Against the unimodal null"),
        ),
        build_row(
            panels.build_plot(
                "profile_pairs", "Profiles", "Held-out scans as clustered afresh.", grow=2
            ),
            panels.build_plot("cluster_agreement", "Agreement by cluster"),
        ),
        panels.build_findings("Discovery"),
        panels.build_table("splits", "Splits"),
        panels.build_table(
            "outcomes", "Do the clinical differences recur?", "Those found in discovery."
        ),
        build_collapsible(
            "Every cluster and scan",
            panels.build_table("agreement", "Clusters"),
            panels.build_grid("clusters", "Replicated scans"),
        ),
        panels.build_notes(),
    ]
