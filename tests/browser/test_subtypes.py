import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from sklearn.metrics import adjusted_rand_score

from fcdash.datasets.demos import create_demo
from fcdash.study import changes, workspace


def test_subtypes_follow_k_and_become_a_column(dashboard):
    study_id = create_demo("subtypes")
    dashboard.open("subtypes", study=study_id, reference="diagnosis=Control")
    assert "160 scans form 3 subtypes" in dashboard.answer
    dashboard.get_panel("Scans").scroll_into_view_if_needed()
    expect(dashboard.get_panel("Scans").get_by_role("gridcell").first).to_be_visible(timeout=60_000)
    table = pd.read_csv(dashboard.download_csv("Scans"), index_col="scan")

    dashboard.page.get_by_role("button", name="Save as a column").click()
    dashboard.page.get_by_text("Saved as the column").wait_for()
    scans = workspace.open_study(study_id).scans.loc[table.index]
    assert scans["clusters"].astype(int).tolist() == table["cluster"].tolist()
    assert adjusted_rand_score(scans["true_subtype"], scans["clusters"]) > 0.8

    dashboard.wait_until_idle().page.get_by_role("slider", name="Clusters").press("ArrowRight")
    assert len(dashboard.wait_until_idle().get_traces("Map of scans")) == 4
    changes.undo_change(study_id)


def test_planted_subtypes_replicate_at_each_held_out_site(dashboard):
    index = np.arange(90)
    values = np.random.default_rng(0).normal(4 * (index % 2)[:, None], size=(90, 6))
    table = pd.DataFrame(values).rename(index="scan{}".format).add_prefix("f")
    sites = pd.DataFrame({"site": np.where(index < 44, "North", "South")}, table.index)
    study_id = workspace.create_study(participants=sites, tables={"table": table})
    dashboard.open("subtypes", study=study_id, tab="replication", k=2)
    assert "The subtypes replicate across 2 held-out sites" in dashboard.answer
    splits = pd.read_csv(dashboard.download_csv("Splits"), index_col="split")
    assert splits["n_held_out"].to_dict() == {"North": 44, "South": 46}
    assert splits["ari"].tolist() == [1, 1]

    dashboard.choose("Hold out", "site = South")
    assert re.search(r"Held out\s+46", dashboard.answer)
