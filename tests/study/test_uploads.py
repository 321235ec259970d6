import io

import pytest

from fcdash.errors import InputError
from fcdash.study import uploads, workspace
from tests.study.files import label_regions, simulate_scan

pytestmark = pytest.mark.usefixtures("empty_workspace")
CONTENT = label_regions(simulate_scan()).to_csv().encode()


def send_chunk(upload_id, index, offset, content):
    uploads.write_chunk(upload_id, index, offset, io.BytesIO(content))


def test_chunks_are_written_inside_the_upload_directory(tmp_path, empty_workspace):
    names = ["../../../a.csv", "/b.csv", "C:\\data\\c.csv", "b.csv"]
    upload_id, _ = uploads.begin_upload([(name, len(CONTENT)) for name in names])
    for index in range(len(names)):
        send_chunk(upload_id, index, 0, CONTENT[:100])
        send_chunk(upload_id, index, 100, CONTENT[100:])
    directory = empty_workspace / "uploads" / upload_id
    assert sum(directory in file.parents for file in tmp_path.rglob("*.csv")) == 4
    assert workspace.read_metadata(uploads.import_upload(upload_id, None, "series")).n_scans == 4
    assert not directory.exists()


def test_incomplete_file_is_refused():
    upload_id, _ = uploads.begin_upload([("a.csv", len(CONTENT))])
    send_chunk(upload_id, 0, 0, CONTENT[:900])
    with pytest.raises(InputError, match="was lost"):
        send_chunk(upload_id, 0, 1000, CONTENT[1000:])
    with pytest.raises(InputError, match="grew"):
        send_chunk(upload_id, 0, 900, CONTENT)
    with pytest.raises(InputError, match=r"Only a part of a\.csv"):
        uploads.import_upload(upload_id, None, "series")


def test_size_limit_applies_before_transfer_and_counts_only_image_headers():
    with pytest.raises(InputError, match="over the limit of 20 GB"):
        uploads.begin_upload([("a.zip", 21 * 10**9)])
    _, sizes = uploads.begin_upload(
        [("sub-1_bold.nii.gz", 30 * 10**9), ("report.html", 999), ("a.csv", 5)]
    )
    assert sizes == [65536, 0, 5]
