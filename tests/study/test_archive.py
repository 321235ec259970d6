import errno
import json
import os
import shutil
from zipfile import ZipFile

import pytest
from numpy.testing import assert_array_equal

import fcdash
from fcdash.study import workspace
from tests.export import small_study
from tests.export.small_study import LABEL, NAME
from tests.formats.make import SAMPLE
from tests.study.files import simulate_scan


@pytest.fixture
def exported_study(tmp_path):
    files = small_study.write_files(tmp_path)
    study_id = workspace.create_study(
        *files, name=NAME, label=LABEL, detrend=True, exclude="scan07"
    )
    study = workspace.open_study(study_id)
    return study, study.save(tmp_path / "mine")


def rewrite_archive(path, modify_members):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    modify_members(members)
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_archive_opens_as_the_same_study(exported_study, empty_workspace):
    study, file = exported_study
    assert file.name == "mine.fcdash"
    stored = workspace.open_study(workspace.create_study([file]))
    for reopened in fcdash.load(file), stored:
        assert (reopened.key, reopened.name, reopened.notes) == (study.key, NAME, study.notes)
    assert stored.inputs == study.inputs
    assert "scan07" in fcdash.load(file, exclude=()).series


def test_archive_holds_no_path_and_keeps_the_simulated_flag(tmp_path):
    file = small_study.load_small_study(tmp_path).save(tmp_path / "mine.fcdash")
    assert str(tmp_path).encode() not in file.read_bytes()
    file = fcdash.demo("phantoms").save(tmp_path / "demo")
    assert fcdash.load(file).simulated
    assert workspace.read_metadata(workspace.create_study([file])).simulated


def test_damage_is_refused_and_leaves_no_study(exported_study, empty_workspace):
    _, file = exported_study
    content = file.read_bytes()

    def zero_last_value(members):
        name = next(name for name in members if name.endswith(".npy"))
        members[name] = members[name][:-8] + bytes(8)

    def use_key_outside_store(members):
        manifest = json.loads(members["study.json"])
        key = manifest["contents"]["items"][0]["values"]
        manifest["contents"]["items"][0]["values"] = "../x.npy"
        members |= {"study.json": json.dumps(manifest), "data/../x.npy": members[f"data/{key}"]}

    for damage in zero_last_value, use_key_outside_store, lambda members: members.popitem(), None:
        file.write_bytes(content if damage else content[:5000])
        with pytest.raises(fcdash.InputError, match=r"mine\.fcdash is damaged"):
            workspace.create_study([rewrite_archive(file, damage) if damage else file])
    assert not list((empty_workspace / "studies").iterdir())
    file.write_bytes(content)
    with pytest.raises(fcdash.InputError, match="later fcdash"):
        fcdash.load(rewrite_archive(file, lambda m: m.update({"study.json": '{"format": 99}'})))


def test_every_bit_flip_is_refused_or_harmless(tmp_path):
    values = simulate_scan(volumes=10, regions=2)
    path = fcdash.load({"a": values}).save(tmp_path / "tiny")
    content = path.read_bytes()
    for index in [*range(40), *range(content.index(b"PK\x01\x02"), len(content))]:
        for bit in 0, 6:
            damaged = bytearray(content)
            damaged[index] ^= 1 << bit
            path.write_bytes(damaged)
            try:
                assert_array_equal(fcdash.load(path).series["a"].read(), values)
            except fcdash.InputError as error:
                assert "tiny.fcdash" in str(error)


def test_failed_save_keeps_the_previous_export(exported_study, monkeypatch):
    study, path = exported_study
    content, siblings = path.read_bytes(), set(path.parent.iterdir())

    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(ZipFile, "writestr", raise_disk_full)
    with pytest.raises(fcdash.InputError, match=r"mine\.fcdash: No space left"):
        study.save(path)
    assert (path.read_bytes(), set(path.parent.iterdir())) == (content, siblings)


def test_pins_survive_export_deletion_and_import(tmp_path, empty_workspace):
    shutil.unpack_archive(SAMPLE.with_name("1-1-1") / "workspace.zip", empty_workspace)
    (metadata,) = workspace.list_studies()

    def read_pins(study_id):
        return {p.name: p.read_bytes() for p in workspace.get_report_directory(study_id).iterdir()}

    expected = read_pins(metadata.id)
    path = workspace.open_study(metadata.id).save(tmp_path / "export")
    workspace.delete_study(metadata.id)
    assert len(expected) == 2 and read_pins(workspace.create_study(path)) == expected
