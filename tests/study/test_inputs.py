import subprocess
import sys

from numpy.testing import assert_array_equal

from fcdash.runtime import helper, processes
from fcdash.runtime.settings import get_settings, use_settings
from fcdash.study import inputs
from fcdash.study.load import load
from tests.study.files import label_regions, simulate_scan, write_files, write_zip

SCANS = {f"s{index}.csv": label_regions(simulate_scan(index)) for index in range(12)}


def load_on_cores(source, cores):
    with use_settings(get_settings().model_copy(update={"cores": cores})):
        return load(source, detrend=True)


def test_an_import_on_processes_equals_one_on_a_single_core(tmp_path, monkeypatch):
    directory = write_files(tmp_path / "scans", SCANS | {"broken.csv": "a,b\n1,2\n3"})
    expected = load_on_cores(directory, 1)
    submit_request, batches = helper.HelperProcess._submit_request, []

    def submit_and_wait(process, content, is_function):  # so that the helper takes part
        batches.append(content)
        future = submit_request(process, content, is_function=is_function)
        assert future.exception() is None
        return future

    monkeypatch.setattr(inputs, "MIN_PROCESS_FILES", len(SCANS))
    monkeypatch.setattr(helper.HelperProcess, "_submit_request", submit_and_wait)
    study = load_on_cores(directory, 2)
    assert len(batches) >= 2 * len(SCANS)
    assert (study.file_index, study.notes) == (expected.file_index, expected.notes)
    for name, series in expected.series.items():
        assert_array_equal(study.series[name].read(), series.read())


def test_the_members_of_an_archive_stay_in_this_process(tmp_path, monkeypatch):
    helpers = []
    monkeypatch.setattr(inputs, "MIN_PROCESS_FILES", len(SCANS))
    monkeypatch.setattr(processes, "_Helper", helpers.append)
    sources = {"series": write_zip(tmp_path / "scans.zip", SCANS)}
    index = inputs.read_inputs(inputs.Store.create_temporary(), sources)
    assert len(index.select_records("series")) == len(SCANS)
    assert not helpers


def test_a_helper_that_reads_and_cleans_scans_imports_neither_pandas_nor_scipy():
    script = "import sys, fcdash.study.cleaning, fcdash.study.inputs; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "scipy"} & set(modules)
