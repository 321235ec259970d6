import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

import fcdash
from benchmarks.hierarchy import load_on_harmony
from fcdash import InputError
from tests.analyses.designs import make_table_study

PERSON, SITE = np.divmod(np.arange(32), 4)


def assert_complete(result):
    assert "nan" not in f"{result.headline} {result.highlights} {result.findings}".split()
    assert all(table.notna().all(axis=None) for table in result.tables.values())
    assert {"means", "distances"} <= set(result.figures)


def test_on_harmony(real_data):
    result = fcdash.reliability(load_on_harmony(real_data))
    summary, iccs = result.summary, result.tables["icc"].set_index("name")["icc"]
    assert summary["scanner_f"] == pytest.approx(5.0205, abs=5e-5)
    assert summary["scanner_df2"] == pytest.approx(65.107, abs=5e-4)
    assert summary["scanner_p"] == pytest.approx(0.000596, abs=5e-7)
    assert iccs["sub-03286"] == pytest.approx(0.96847, abs=5e-6)
    assert "by person" in result.headline
    pooling, _, harmonising = result.findings
    assert (pooling.tone, harmonising.tone) == ("warning", "good")
    assert summary["before"]["icc_feature_agreement"] == pytest.approx(0.78, abs=0.005)
    assert summary["after"]["icc_feature_agreement"] == pytest.approx(0.81, abs=0.01)
    assert_complete(result)


def test_stages(real_data):
    study = fcdash.load(real_data / "stages" / "timeseries.zip")
    tree, repeats = fcdash.hierarchy(study).summary, fcdash.reliability(study).summary
    assert (tree["k"], tree["ari"]) == (20, pytest.approx(0.5677, abs=5e-5))
    assert repeats["identification"] == 0.8


@pytest.mark.parametrize(
    ("person_sd", "scanner_sd", "answer", "pooling"),
    [
        (2, 0.7, "by person, not by scanner", "Only with scanner as a covariate"),
        (2, 0.5, "by person, not by scanner", "not beyond chance for two tests (p = 0.063)"),
        (0.5, 2, "by scanner, not", "Not as measured"),
        (0, 0, "neither", "cannot show that people outweigh"),
    ],
)
def test_the_answer_follows_the_truth(person_sd, scanner_sd, answer, pooling):
    rng = np.random.default_rng(0)
    values = rng.normal(0, person_sd, (8, 60))[PERSON] + rng.normal(0, scanner_sd, (4, 60))[SITE]
    result = fcdash.reliability(make_table_study(rng.normal(values), person=PERSON, site=SITE))
    assert answer in result.headline
    assert pooling in result.findings[0].answer


@pytest.mark.parametrize("kind", ["regress", "combat"])
def test_harmonising_recovers_people_under_scanner_offsets(kind):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 2, (8, 60))[PERSON] + rng.normal(0, 6, (4, 60))[SITE]
    study = make_table_study(rng.normal(values), person=PERSON, site=SITE)
    result = fcdash.reliability(study, harmonise=kind)
    summary = result.summary
    assert result.findings[-1].answer.startswith("Yes")
    assert summary["before"]["identification"] == 0
    assert summary["identification"] == summary["after"]["identification"] == 1
    assert summary["icc_feature_agreement"] > 0.5 > summary["before"]["icc_feature_agreement"]


@pytest.mark.parametrize("kind", ["regress", "combat"])
@pytest.mark.parametrize("site", [SITE, PERSON // 4], ids=["travelling", "staying"])
def test_harmonising_makes_no_reliability_out_of_noise(kind, site):
    noise = np.random.default_rng(0).standard_normal((32, 3000))
    result = fcdash.reliability(make_table_study(noise, person=PERSON, site=site), harmonise=kind)
    after = result.summary
    assert not any(finding.answer.startswith("Yes") for finding in result.findings)
    assert after["identification"] <= after["chance_identification"] + 0.15
    assert after["discriminability"] <= after["chance_discriminability"] + 0.05
    assert max(after["icc_person"], after["icc_feature"], after["icc_feature_agreement"]) < 0.01


@pytest.mark.parametrize(
    ("columns", "expected_text"),
    [
        ({"site": "xxxyyy"}, "Nobody was scanned twice"),
        ({"person": "aabbcc", "site": "xxxxxx"}, "All scans come from one scanner"),
        ({"person": "aabbcc"}, "No column has the site role"),
        ({"person": "aaaaaa", "site": "xxxyyy"}, "All scans are of one person"),
        ({"person": "aabbccc", "site": "xyxyxyz"}, "one scan has no ICC and is not harmonised: z"),
        ({"person": "aabbcc", "site": "xxyyzz"}, "scanner and person are confounded"),
        (
            {"person": "aabbccdd", "site": "xxxxyyyy", "diagnosis": "ppppqqqq"},
            "diagnosis cannot be told from site",
        ),
    ],
)
def test_degenerate_designs_get_a_note_and_no_nan(columns, expected_text):
    result = fcdash.reliability(make_table_study(**columns), harmonise="combat")
    assert expected_text in " ".join([result.headline, *result.notes])
    assert_complete(result)


def test_no_repeats_on_one_scanner_raises():
    with pytest.raises(InputError, match="scanned more than once, or several scanners"):
        fcdash.reliability(make_table_study(person="abcd", site="xxxx"))


@given(
    st.lists(st.tuples(*[st.sampled_from(["a", "b", "c", None])] * 2), min_size=4, max_size=9),
    st.integers(1, 4),
)
def test_any_design_gives_complete_tables(scans, n_features):
    person, site = zip(("a", "a"), ("b", "b"), *scans, strict=True)
    values = np.random.default_rng(0).standard_normal((len(site), n_features))
    assert_complete(fcdash.reliability(make_table_study(values, person=person, site=site)))


def test_scanners_without_an_effect_are_usually_pooled():
    tones = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        values = rng.normal(rng.normal(0, 2, (8, 20))[PERSON])
        result = fcdash.reliability(make_table_study(values, person=PERSON, site=SITE))
        tones.append(result.findings[0].tone)
    assert tones.count("good") >= 16


def test_two_scanners_with_equal_means_differ_by_region(real_data):
    study, scanners = load_on_harmony(real_data), ["NOT3GEM", "OXF2PRI"]
    result = fcdash.reliability(
        study, leave_out=study.scans.query("scanner not in @scanners").index
    )
    [table] = study.tables.values()
    means = table.values.groupby([study.scans["scanner"], study.scans["participant_id"]]).mean()
    expected = ttest_rel(*(means.loc[scanner] for scanner in scanners)).pvalue
    actual = result.tables["scanner_effects"].loc[table.values.columns, "p"]
    np.testing.assert_allclose(actual, expected, rtol=1e-6)
    assert result.summary["scanner_p"] > 0.05
    assert result.summary["n_features_differing"] == 21
    assert result.summary["after"]["n_features_differing"] == 0
    assert result.findings[0].tone == "warning"


@pytest.mark.parametrize(
    ("columns", "n_features", "expected"),
    [
        ({"site": "xxxxyyyy"}, 10, {"one-way ANOVA", "harmonising"}),
        ({"person": "aabbccdd"}, 10, {"ICC(1,1)", "successive scans", "Identification"}),
        ({"person": "aabbccdd", "session": "uvuvuvuv"}, 2, {"ICC(1,1)", "sessions as"}),
        (
            {"person": "aabbccdd", "site": "xyxyxyxy"},
            10,
            {"mixed model", "ICC(1,1)", "scanners as", "Identification", "harmonising"},
        ),
    ],
)
def test_the_methods_text_names_only_the_steps_that_ran(columns, n_features, expected):
    values = np.random.default_rng(0).standard_normal((8, n_features))
    text = " ".join(fcdash.reliability(make_table_study(values, **columns)).methods)
    phrases = {"one-way ANOVA", "mixed model", "ICC(1,1)", "Identification", "harmonising"}
    phrases |= {"successive scans", "sessions as", "scanners as"}
    assert {phrase for phrase in phrases if phrase in text} == expected


def test_an_age_that_no_analysed_scan_has_is_not_a_covariate():
    study = make_table_study(site=SITE, age=["30", "41"] + [None] * 30)
    result = fcdash.reliability(study, leave_out=["scan0", "scan1"])
    expected = fcdash.reliability(make_table_study(site=SITE), leave_out=["scan0", "scan1"])
    assert result.summary == expected.summary
    assert result.methods == expected.methods
