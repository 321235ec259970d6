import pandas as pd
import pytest

import fcdash
from fcdash.datasets.simulations import cohort
from fcdash.study import workspace
from tests.analyses.states.studies import simulate_switching


@pytest.fixture(scope="module")
def study():
    series, diagnosis = simulate_switching()
    names = [f"scan{index:02}" for index in range(len(series))]
    return workspace.create_study(
        dict(zip(names, series, strict=True)),
        pd.DataFrame({"diagnosis": diagnosis}, names),
        regions=cohort.build_region_table(14),
        name="Switching",
    )


def test_the_elbow_curve_sets_k_and_every_panel_follows(dashboard, study):
    dashboard.open("states", study=study)
    assert "With 5 states" in dashboard.answer
    assert [trace.get("name") for trace in dashboard.get_traces("Dwell")[::2]] == [
        "Control",
        "Patient",
    ]

    plot = dashboard.get_panel("Elbow curve").locator(".nsewdrag").bounding_box()
    dashboard.page.mouse.click(plot["x"] + 0.17 * plot["width"], plot["y"] + plot["height"] / 2)
    assert dashboard.wait_until_idle().view["k"] == "3"
    assert dashboard.get_panel("States").locator(".annotation-text", has_text="State").count() == 3
    expected = fcdash.states(workspace.open_study(study), k=3).tables["tests"]
    downloaded = pd.read_csv(dashboard.download_csv("Group tests"), index_col="metric")
    pd.testing.assert_series_equal(downloaded["q"], expected["q"])

    dashboard.get_panel("Share of time").locator(".bars .point").nth(1).click(force=True)
    assert dashboard.wait_until_idle().view["state"] == "2"
    assert "State 2" in dashboard.get_panel("State on the brain").inner_text()


def test_the_subset_tab_has_settings_of_its_own(dashboard, study):
    view = {"tab": "subsets", "orders": [2, 7], "subset_repeats": 2, "repeats": 9}
    dashboard.open("classification", study=study, **view)
    expected = fcdash.classify_states(workspace.open_study(study), orders=(2, 7), repeats=2)
    assert expected.headline in dashboard.answer
    table = dashboard.get_panel("Mean balanced accuracy, and the search that ran")
    assert "greedy" in table.inner_text()
    assert len(dashboard.get_traces("How often each state is chosen")[0]["y"]) == 7
    dashboard.choose("Order in detail", "2")
    assert len(dashboard.get_traces("How often each state is chosen")[0]["y"]) == 2
