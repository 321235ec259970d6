"""After each fault the user is told, stored studies are whole, and the numbers are right."""

import shutil
import signal
import sys
from contextlib import contextmanager

import psutil
import pytest

from fcdash.study import workspace
from tests.faults.server import (
    RESULT,
    STUDY,
    FaultInjectionServer,
    PageClient,
    encode_npy,
    make_scans,
)
from tests.waiting import has_ended, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with FaultInjectionServer(tmp_path_factory.mktemp("server"), jobs=1) as running:
        yield running


@pytest.fixture
def server(shared_server, monkeypatch):
    monkeypatch.setenv("FCDASH_HOME", str(shared_server.home))
    return shared_server


@pytest.fixture
def client(server):
    return PageClient(server)


def list_study_sizes():
    return {entry.id: (entry.n_scans, entry.problem) for entry in workspace.list_studies()}


def apply_pending_change(client, study):
    client.post(f"studies/{study}/apply", key=workspace.read_metadata(study).pending[0].key)


@contextmanager
def simulate_full_disk(server):
    """The system refuses the server's processes any file larger than a job's state."""
    processes, limits = server.processes, psutil.Process().rlimit(psutil.RLIMIT_FSIZE)
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, limits)


def test_a_worker_killed_during_a_job(server, client):
    study = client.create_study(scans := make_scans(1))
    with server.block_writes(RESULT) as wait_for_writer:
        client.get_status(study)
        wait_for_writer().kill()
    failure = client.wait_for_status(study)
    assert (failure["state"], client.get_status(study)) == ("failed", failure)
    assert "worker was killed" in failure["message"]
    client.get_status(study, retry=True)
    client.assert_correlations(study, scans)


def test_a_worker_killed_while_scans_are_added(server, client):
    study = client.create_study(scans := make_scans(2))
    upload = client.upload(added_scans := make_scans(3, "gh"))
    with server.block_writes(STUDY) as wait_for_writer:
        started = client.post(f"uploads/{upload}/import", into=study)
        wait_for_writer().kill()
    assert "worker was killed" in client.wait_for_job(started)["message"]
    client.assert_correlations(study, scans)
    assert (
        client.wait_for_job(client.post(f"uploads/{upload}/import", into=study))["state"] == "done"
    )
    apply_pending_change(client, study)
    client.assert_correlations(study, scans | added_scans)


def test_a_full_disk(server, client):
    study = client.create_study(scans := make_scans(4))
    upload, before = client.upload(make_scans(5, "gh")), list_study_sizes()
    another = client.post("uploads", files=[("x.npy", 5000)])["id"]
    with simulate_full_disk(server):
        chunk = client.send("PUT", f"uploads/{another}/0/0", data=bytes(5000))
        imported = client.wait_for_job(client.post(f"uploads/{upload}/import", into=study))
        job = client.wait_for_status(study)
    assert "Could not write" in chunk.text
    assert "Nothing was changed" in imported["message"]
    assert job["state"] == "failed"
    assert "disk full" in job["message"]
    assert list_study_sizes() == before
    assert not list((server.home / "studies" / study).rglob("*.part"))
    client.get_status(study, retry=True)
    client.assert_correlations(study, scans)


def corrupt_files(cache):
    for file in cache.iterdir():
        file.write_bytes(file.read_bytes()[::-1])


@pytest.mark.parametrize(("seed", "damage"), [(6, corrupt_files), (7, shutil.rmtree)])
def test_a_cache_damaged_between_a_job_and_its_page(server, client, seed, damage):
    study = client.create_study(scans := make_scans(seed))
    assert client.wait_for_job({"job": client.get_status(study)["key"]})["state"] == "done"
    damage(server.home / "cache")
    assert client.get_status(study)["state"] == "queued"
    client.assert_correlations(study, scans)


def test_a_cache_deleted_while_a_result_is_saved(server, client):
    study = client.create_study(scans := make_scans(8))
    with server.block_writes(RESULT) as wait_for_writer:
        client.get_status(study)
        wait_for_writer()
        shutil.rmtree(server.home / "cache")
    client.assert_correlations(study, scans)


def test_two_tabs_change_a_study_while_its_job_runs(server, client):
    other, study = PageClient(server), client.create_study(scans := make_scans(9))
    upload = other.upload(added_scans := make_scans(10, "gh"))
    with server.block_writes(RESULT) as wait_for_writer:
        client.get_status(study)
        wait_for_writer()
        changes = [
            other.post(f"uploads/{upload}/import", into=study),
            client.post(f"studies/{study}/options", drop_first="5"),
        ]
        other.post(f"studies/{study}/rename", name="Renamed")
    assert [client.wait_for_job(change)["state"] for change in changes] == ["done", "done"]
    apply_pending_change(client, study)
    assert workspace.read_metadata(study).name == "Renamed"
    client.assert_correlations(
        study, {name: series[5:] for name, series in (scans | added_scans).items()}
    )


def test_a_study_deleted_while_its_job_runs(server, client):
    kept, study = client.create_study(scans := make_scans(11)), client.create_study(make_scans(12))
    with server.block_writes(RESULT) as wait_for_writer:
        key = client.get_status(study)["key"]
        wait_for_writer()
        PageClient(server).post(f"studies/{study}/delete")
        assert "may have been deleted" in client.get_status(study, job=key)["message"]
        wait_until(lambda: client.send("GET", "jobs").json() == [])
    assert not (server.home / "studies" / study).exists()
    client.assert_correlations(kept, scans)


def test_the_server_killed_during_an_upload_an_import_and_a_job(tmp_path, monkeypatch):
    monkeypatch.setenv("FCDASH_HOME", str(tmp_path / "workspace"))
    with (
        FaultInjectionServer(tmp_path) as server,
        server.block_writes(RESULT) as wait_for_job_writer,
    ):
        client = PageClient(server)
        study, upload = (
            client.create_study(scans := make_scans(13)),
            client.upload(added_scans := make_scans(14)),
        )
        content = encode_npy(scans["sub-a"])
        partial = client.post("uploads", files=[("sub-a.npy", len(content))])["id"]
        client.send("PUT", f"uploads/{partial}/0/0", data=content[:1000])
        with server.block_writes(STUDY) as wait_for_import_writer:
            client.get_status(study)
            importing = client.post(f"uploads/{upload}/import")
            wait_for_job_writer(), wait_for_import_writer()
            processes = server.processes
            server.process.kill()
            wait_until(lambda: all(map(has_ended, processes)))
    assert list_study_sizes() == {study: (6, "")}

    with FaultInjectionServer(tmp_path, jobs=1) as server:
        client = PageClient(server)
        assert "server stopped" in client.get_status(study)["message"]
        assert "server stopped" in client.wait_for_job(importing)["message"]
        assert (
            "Only a part"
            in client.wait_for_job(client.post(f"uploads/{partial}/import"))["message"]
        )
        client.get_status(study, retry=True)
        client.assert_correlations(study, scans)
        imported = client.wait_for_job(client.post(f"uploads/{upload}/import"))["result"]
        client.assert_correlations(imported, added_scans)
        assert {directory.name for directory in (server.home / "studies").iterdir()} == {
            study,
            imported,
        }
        assert_stops_cleanly(server, lambda processes: processes[0].terminate())


def test_ctrl_c_during_a_job(server):
    """Last, since it ends the shared server. A terminal signals the workers too."""
    assert_stops_cleanly(
        server, lambda processes: [process.send_signal(signal.SIGINT) for process in processes]
    )


def assert_stops_cleanly(server, stop):
    client = PageClient(server)
    study = client.create_study(make_scans(15))
    with server.block_writes(RESULT) as wait_for_writer:
        client.get_status(study)
        wait_for_writer()
        processes, logged = server.processes, server.log.read_text()
        stop(processes)
        wait_until(lambda: all(map(has_ended, processes)))
    assert server.process.wait() == 0
    assert server.log.read_text() == logged
