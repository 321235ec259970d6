import re
from pathlib import Path

import pytest

from fcdash.errors import InputError
from fcdash.runtime.settings import Settings, get_settings


def test_the_manual_lists_every_setting_with_its_default():
    manual = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()
    listed = dict(re.findall(r"^\| `FCDASH_(\w+)` \| (.*?) \|", manual, re.MULTILINE))
    assert set(listed) == {name.upper() for name in Settings.model_fields}
    for name, default in Settings():
        if isinstance(default, int | float):
            assert float(listed[name.upper()]) == default


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("FCDASH_JOBS", "0")
    with pytest.raises(InputError, match=r"FCDASH_JOBS: .* greater than or equal to 1"):
        get_settings()
