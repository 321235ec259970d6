"""Run nilearn's fetchers against a loopback server that stands in for every host."""

import gzip
import io
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import nibabel
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from requests.adapters import HTTPAdapter

from fcdash.datasets.downloads import create_abide
from fcdash.errors import InputError
from fcdash.study import workspace
from fcdash.study.load import load
from tests.study.files import simulate_scan

READ_TIMEOUT_SECONDS = 0.5
SCHAEFER_STEM = "Schaefer2018_100Parcels_7Networks_order"


class StandInHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        content, fault = self.server.files[name], self.server.faults.get(name)
        self.server.requested_names.append(name)
        if fault == "hang":
            self.server.stopped.wait()
        elif fault == "forbid":
            self.send_error(403)
        else:
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if fault == "truncate" else content)

    def log_message(self, *_):
        pass


def encode_series(seed):
    file = io.BytesIO()
    np.savetxt(file, simulate_scan(seed), delimiter="\t", header="1\t#2\t#3\t#4\t#5\t#6")
    return file.getvalue().replace(b"# 1", b"#1")


def encode_atlas_image(labels):
    volume = np.zeros((len(labels), 2, 2), np.int16)
    volume[:, 0, 0] = labels
    return nibabel.Nifti1Image(volume, np.eye(4)).to_bytes()


def encode_aal_archive():
    labels = "".join(f"<label><index>{2000 + i}</index><name>A{i}</name></label>" for i in range(6))
    members = {
        "AAL.xml": f"<atlas>{labels}</atlas>".encode(),
        "AAL.nii": encode_atlas_image(2000 + np.arange(6)),
    }
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(f"aal/atlas/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def build_remote_files():
    ratings = [f"qc_{kind}_rater_{rater}" for kind in ("anat", "func") for rater in (2, 3)]
    participants = pd.DataFrame(
        {
            "SUB_ID": [50001, 50002, 50003, 50004, 50005],
            "SITE_ID": ["NYU", "NYU", "NYU", "NYU", "PITT"],
            "FILE_ID": ["NYU_0050001", "NYU_0050002", "NYU_0050003", "no_filename", "Pitt_0050005"],
            "DX_GROUP": [1, 2, 1, 2, 1],
            "qc_rater_1": ["OK", "OK", "fail", "OK", "OK"],
        }
        | dict.fromkeys(ratings, "OK")
    )
    lookup_table = "".join(f"{i}\t7Networks_LH_Vis_{i}\t1\t2\t3\t0\n" for i in range(1, 101))
    return {
        "Phenotypic_V1_0b_preprocessed1.csv": participants.to_csv().encode(),
        **{f"NYU_005000{seed}_rois_aal.1D": encode_series(seed) for seed in (1, 2, 3)},
        f"{SCHAEFER_STEM}.txt": lookup_table.encode(),
        f"{SCHAEFER_STEM}_FSLMNI152_2mm.nii.gz": gzip.compress(encode_atlas_image(range(1, 101))),
        "aal_for_SPM12.tar.gz": encode_aal_archive(),
    }


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch, empty_workspace):
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandInHandler)
    server.files, server.faults, server.requested_names = build_remote_files(), {}, []
    server.stopped = threading.Event()
    closed_socket = socket.socket()  # bound but not listening, so connections are refused
    closed_socket.bind(("127.0.0.1", 0))
    send_request = HTTPAdapter.send

    def send_to_loopback(adapter, request, *, stream, timeout, **_):
        assert timeout is not None
        path = urlsplit(request.url).path
        is_refused = server.faults.get(path.rpartition("/")[2]) == "refuse"
        port = closed_socket.getsockname()[1] if is_refused else server.server_port
        request.url = f"http://127.0.0.1:{port}{path}"
        return send_request(adapter, request, stream=stream, timeout=(5, get_read_timeout(path)))

    def get_read_timeout(path):
        return READ_TIMEOUT_SECONDS if server.faults.get(path.rpartition("/")[2]) == "hang" else 60

    monkeypatch.setattr(HTTPAdapter, "send", send_to_loopback)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NILEARN_DATA", str(tmp_path / "nilearn_data"))
    monkeypatch.delenv("NILEARN_SHARED_DATA", raising=False)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server, closed_socket:
        yield server
        server.stopped.set()
        server.shutdown()


def test_abide_applies_the_quality_filter_unless_it_is_turned_off():
    study = workspace.open_study(create_abide("aal", ["NYU"]))
    assert study.scans["DX_GROUP"].tolist() == ["1", "2"]
    assert_array_equal(study.series["NYU_0050002_rois_aal"].read(), simulate_scan(2))
    unfiltered_study = workspace.open_study(create_abide("aal", ["NYU"], quality_checked=False))
    assert unfiltered_study.scans["qc_rater_1"].tolist() == ["OK", "OK", "fail"]
    assert study.name != unfiltered_study.name


FAULTS = {
    "refuse": "offline",
    "forbid": "HTTP 403",
    "hang": "does not answer",
    "truncate": "interrupted",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_failed_abide_download_stores_nothing_and_resumes(server, fault):
    server.faults["NYU_0050002_rois_aal.1D"] = fault
    with pytest.raises(InputError, match=f"ABIDE could not be downloaded.*{FAULTS[fault]}"):
        create_abide("aal", ["NYU"])
    assert not workspace.list_studies()
    server.faults.clear()
    study = workspace.open_study(create_abide("aal", ["NYU"]))
    assert_array_equal(study.series["NYU_0050002_rois_aal"].read(), simulate_scan(2))
    assert server.requested_names.count("NYU_0050001_rois_aal.1D") == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_failed_atlas_download_is_named_and_resumes(server, fault):
    series = {"a": simulate_scan(regions=100)}
    server.faults[f"{SCHAEFER_STEM}_FSLMNI152_2mm.nii.gz"] = fault
    with pytest.raises(InputError, match=f"Schaefer 100.*{FAULTS[fault]}"):
        load(series, regions="schaefer100_7networks")
    server.faults.clear()
    regions = load(series, regions="schaefer100_7networks").regions
    assert regions.loc[9, ["name", "x", "y", "z", "network"]].tolist() == [
        "7Networks_LH_Vis_10",
        9,
        0,
        0,
        "Vis",
    ]


def test_damaged_atlas_archive_is_named_and_downloaded_again(server):
    server.files["aal_for_SPM12.tar.gz"] = encode_aal_archive()[:60]
    with pytest.raises(InputError, match="AAL 116 could not be downloaded"):
        load({"a": simulate_scan()}, regions="aal116")
    server.files["aal_for_SPM12.tar.gz"] = encode_aal_archive()
    regions = load({"a": simulate_scan()}, regions="aal116").regions
    assert regions.loc[5, ["name", "x", "y", "z"]].tolist() == ["A5", 5, 0, 0]


@pytest.mark.parametrize(
    ("atlas", "region_count", "first_x"),
    [("power264", 264, -25), ("dosenbach160", 160, 6), ("seitzman300", 300, -56.16)],
)
def test_coordinate_atlases_need_no_download(server, atlas, region_count, first_x):
    study = load({"a": simulate_scan(regions=region_count)}, regions=atlas)
    assert (study.regions["x"][0], server.requested_names) == (first_x, [])


def test_unknown_atlas_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'aal116'"):
        load({"a": simulate_scan()}, regions="aal11")
