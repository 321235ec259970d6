import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fcdash
from fcdash.analyses import ANALYSES, get_analysis
from fcdash.cli import main


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "rois").mkdir()
    for i in range(24):
        series = rng.normal(size=(80, 8))
        series[:, 4 * (i % 2) :][:, :4] += 2 * rng.normal(size=(80, 1))
        pd.DataFrame(series).add_prefix("roi").to_csv(tmp_path / f"rois/sub-{i}.csv", index=False)
    people = {"id": range(24), "group": ["a", "=1+1"] * 12, "site": ["x"] * 18 + ["y"] * 6}
    pd.DataFrame(people).to_csv(tmp_path / "people.csv", index=False)
    return tmp_path


def run_main(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["fcdash", *map(str, arguments)])
    with pytest.raises(SystemExit) as exit_info:
        main()
    return exit_info.value.code


def test_run_gives_what_python_gives(files, monkeypatch, capsys):
    flags = "--label group --where site=x --min-samples 4 --method dbscan --standardise"
    inputs = files / "rois", "--participants", files / "people.csv"
    assert (
        run_main(monkeypatch, "run", "density", *inputs, *flags.split(), "--out", files / "out")
        == 0
    )
    study = fcdash.load(files / "rois", participants=files / "people.csv", where={"site": "x"})
    expected = fcdash.density(
        study, label="group", min_samples=4, method="dbscan", standardise=True
    )
    assert expected.summary["n_scans"] == 18
    assert json.loads(capsys.readouterr().out) == expected.summary
    assert json.loads((files / "out/summary.json").read_text()) == expected.summary
    clusters = pd.read_csv(files / "out/clusters.csv", index_col="scan")
    assert clusters["cluster"].to_dict() == expected.tables["clusters"]["cluster"].to_dict()
    assert set(clusters["group"]) == {"a", "'=1+1"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method optic", "Did you mean 'optics'"),
        ("--min-samples few", "--min-samples cannot be 'few'"),
        ("--where site", "COLUMN=VALUE"),
        ("--min-sample 3", "--min-samples"),
        ("--participants absent.csv", "absent.csv"),
    ],
)
def test_a_mistake_ends_with_status_2_and_a_message(files, monkeypatch, capsys, flags, message):
    assert run_main(monkeypatch, "run", "density", files / "rois", *flags.split()) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", ANALYSES)
def test_every_keyword_is_a_flag(monkeypatch, capsys, name):
    assert run_main(monkeypatch, "run", name, "--help") == 0
    help_text = capsys.readouterr().out
    for keyword in get_analysis(name).parameters.model_fields:
        assert f"--{keyword.replace('_', '-')}" in help_text


def test_help_imports_no_science():
    script = "import sys, fcdash.cli; print({'numpy', 'dash', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
