import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import fcdash
from tests.study.files import simulate_scan


def test_similarity_is_to_the_mean_of_the_others_and_finds_the_odd_scan():
    scans = {f"s{seed}": simulate_scan(seed, 200, 12) for seed in range(12)}
    scans["s5"] = scans["s5"][:, ::-1]
    scans["s7"][:20] = np.nan
    people = pd.DataFrame({"site": list("ab") * 6, "group": list("xxyy") * 3}, list(scans))
    result = fcdash.quality(fcdash.load(scans, people))
    edges = np.arctanh(
        [pd.DataFrame(x).corr().to_numpy()[np.triu_indices(12, 1)] for x in scans.values()]
    )
    expected = [
        np.corrcoef(row, np.delete(edges, i, 0).mean(0))[0, 1] for i, row in enumerate(edges)
    ]
    assert_allclose(result.tables["quality"]["similarity"], expected, atol=1e-6)
    assert result.summary["unusual"] == ["s5"]
    assert result.tables["quality"].at["s7", "censored_share"] == 0.1
    assert result.tables["by_group"]["n_scans"].tolist() == [3] * 4
    assert set(result.figures) == {"similarity", "volumes", "censored_share"}


def test_overview_lists_exclusions():
    scans = {f"s{seed}": simulate_scan(seed) for seed in range(4)}
    scans["s2"][:, :3] = 0
    result = fcdash.overview(
        fcdash.load(scans, pd.DataFrame({"id": ["s0", "s8"], "dx": ["a", "b"]}))
    )
    assert result.headline == "3 usable scans of 6 regions. Excluded: s2."
    assert result.tables["matches"]["id"].to_dict() == {"s1": "no row", "s3": "no row", "s0": "s0"}
    assert result.tables["spare_rows"]["id"].tolist() == ["s8"]
    assert list(result.figures["holes"].data[0].y) == [6, 3]


def test_label_may_share_its_name_with_a_metric():
    rng = np.random.default_rng(0)
    scans = {f"s{index}": rng.standard_normal((40, 4)) for index in range(6)}
    people = pd.DataFrame({"motion": ["high", "low"] * 3, "mean_fd": [0.3, 0.1] * 3}, list(scans))
    table = fcdash.quality(fcdash.load(scans, people, label="motion")).tables["by_group"]
    assert table["motion (participants)"].tolist() == ["high", "low"]
    assert_allclose(table["motion"], [0.3, 0.1])
