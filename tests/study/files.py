"""Small simulated scans, and files of them."""

import zipfile

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def simulate_scan(seed=0, volumes=40, regions=6):
    """Smooth in time, with correlations between regions that all seeds share."""
    mixing = np.random.default_rng(regions).normal(size=(regions, regions))
    noise = np.random.default_rng(seed).normal(size=(volumes, regions))
    return lfilter([1], [1, -0.7], noise @ mixing, axis=0).round(4)


def label_regions(values):
    return pd.DataFrame(values, columns=[f"Area {chr(65 + i)}" for i in range(values.shape[1])])


def make_cell_array(*items):
    array = np.empty((1, len(items)), object)
    for i, item in enumerate(items):
        array[0, i] = item
    return array


def write_files(directory, files):
    """Frames get a header, arrays none; text and bytes are written as they are."""
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        separator = "," if path.suffix == ".csv" else "\t"
        if isinstance(content, pd.DataFrame):
            content.to_csv(path, sep=separator, index=False, na_rep="n/a")
        elif isinstance(content, np.ndarray):
            np.savetxt(path, content, delimiter=separator)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            text = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
            archive.writestr(name, text)
    return path


def read_single_scan(study):
    (series,) = study.series.values()
    return series.read()


def has_note(study, *words):
    return any(all(word in note for word in words) for note in study.notes)
