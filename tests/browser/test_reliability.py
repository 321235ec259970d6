import pandas as pd
import pytest

from fcdash.study import workspace


def test_a_study_without_repeats_or_scanners_is_told_what_it_needs(dashboard):
    table = pd.DataFrame({"left": [1.1, 2.3, 3.2], "right": [2.4, 1.5, 3.1]}, ["a", "b", "c"])
    dashboard.open("reliability", study=workspace.create_study(None, None, tables={"size": table}))
    assert "scanned more than once, or several scanners" in dashboard.answer


def test_can_on_harmonys_scanners_be_pooled(dashboard, real_data):
    files = sorted((real_data / "onharmony").iterdir())
    dashboard.open("data", tab="new").upload(files).wait_for_answer("80 usable scans")
    answer, page = dashboard.go_to_page("Reliability").answer, dashboard.page
    assert "Scans group by person, not by scanner" in answer
    assert "F(5, 65.1) = 5.02" in answer
    findings = dashboard.get_text("What it means")
    assert "Can the scanners be pooled? Only with scanner as a covariate" in findings
    assert "Does harmonising help? Yes" in findings
    assert "from 0.78 to 0.81" in findings

    page.get_by_text("ICC of each person and scanner").click()
    iccs = pd.read_csv(dashboard.wait_until_idle().download_csv("ICC(3,1)"), index_col="name")[
        "icc"
    ]
    assert iccs["sub-03286"] == pytest.approx(0.96847, abs=5e-6)
    dashboard.choose("Harmonise sites", "ComBat")
    assert "After ComBat" in dashboard.get_text("Before and after harmonisation")

    dashboard.go_to_page("Hierarchy")
    for choice, ari in (("None", "0.89"), ("Regress", "1.00")):
        page.get_by_label("Harmonise sites").get_by_text(choice).click()
        assert f"ARI with participant_id {ari}" in " ".join(
            dashboard.wait_until_idle().answer.split()
        )
