import numpy as np
import pandas as pd
from playwright.sync_api import expect

from fcdash.study import workspace


def test_the_grid_is_edited_and_a_click_opens_a_specification(dashboard):
    values = np.random.default_rng(0).normal(4 * (np.arange(40) % 2)[:, None], size=(40, 6))
    table = pd.DataFrame(values).rename(index="scan{}".format).add_prefix("f")
    study = workspace.create_study(tables={"table": table})
    dashboard.open("subtypes", study=study, tab="multiverse", component_counts=2, method="optics")
    assert "every combination" in dashboard.answer
    dashboard.page.get_by_text("More settings").click()
    for title in "Seed", "Clusters":
        expect(dashboard.page.get_by_role("slider", name=title, exact=True)).to_be_visible()
    for title in "Colour by", "Features":  # the multiverse ignores them
        expect(dashboard.page.get_by_label(title, exact=True).first).to_be_hidden()
    dashboard.page.get_by_role("button", name="Run the multiverse").click()
    dashboard.wait_for_answer("2 of 2 specifications find structure")

    dashboard.get_panel("Specification curve").locator(".point").nth(1).hover(force=True)
    dashboard.get_panel("Specification curve").locator(".point").nth(1).click(force=True)
    view = dashboard.wait_for_answer("Save as a column").view
    assert (view["method"], view["n_features"]) == ("ward", "2")
