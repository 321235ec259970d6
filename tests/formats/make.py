"""Keep a sample of each file format: `python -m tests.formats.make` after raising a FORMAT.

Earlier samples are never written again. Users have such files, so every version must open them.
"""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import fcdash
from fcdash.export import download, pins, recipe
from fcdash.study import archive, changes, workspace
from tests.export import small_study

SAMPLE = Path(__file__).with_name(f"{workspace.FORMAT}-{archive.FORMAT}-{recipe.FORMAT}")
IMAGES = {"svg": b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>', "png": b""}


def write_sample(home):
    series, participants = small_study.make_arrays(people=6, volumes=40)
    study_id = workspace.create_study(
        series, participants, name="Simulated sample", tr=2, drop_first=2
    )
    changes.set_options(study_id, ranges={"age": (0, None)}, column_names={"age": "Age (years)"})
    changes.add_column(study_id, "cluster", dict.fromkeys(series, 1), "pearson")
    changes.set_options(study_id, detrend=True, preview=True)
    study = workspace.open_study(study_id)
    results = {
        "matrix": fcdash.connectivity(study),
        "map": fcdash.density(study, method="dbscan", min_samples=3, epsilon=1.2),
    }
    for name, result in results.items():
        pins.add_pin(
            study_id, result, pins.PinLabel(title=name, figure=name, page="", query=""), IMAGES
        )
    SAMPLE.mkdir()
    shutil.make_archive(SAMPLE / "workspace", "zip", home, "studies")
    with (home / "download.zip").open("wb") as file:
        download.write_zip(study, pins.list_pins(study_id), file, with_data=True)
    shutil.unpack_archive(home / "download.zip", SAMPLE)
    shutil.rmtree(SAMPLE / "figures")
    for name in "report.html", "report.docx", "references.bib", "methods.txt":
        (SAMPLE / name).unlink()


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        os.environ["FCDASH_HOME"] = directory
        write_sample(Path(directory))
