"""A table written in any supported dialect reads back equal."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fcdash.errors import InputError
from fcdash.io.readers.delimited import parse_sheet
from fcdash.io.readers.grid import read_grid
from fcdash.study.load import load
from tests.study.files import has_note, label_regions, read_single_scan, simulate_scan, write_files

DIALECTS = st.fixed_dictionaries(
    {
        "separators": st.sampled_from([",.", "\t.", " .", ";.", ";,", "\t,", "|.", ",,"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "title": st.sampled_from(
            ["", "# made by a pipeline, v2", "% one\n% two", "Exported table\n"]
        ),
        "quote_all": st.booleans(),
        "trailing": st.booleans(),
        "blank_lines": st.booleans(),
        "missing": st.sampled_from(["n/a", "NaN", "NA", ""]),
    }
)


def format_table(
    rows, separators, encoding, newline, title, quote_all, trailing, blank_lines, missing
):
    separator, decimal = separators

    def format_cell(value):
        if pd.isna(value):
            return missing or ("nan" if separator == " " else "")
        return repr(float(value)).replace(".", decimal) if isinstance(value, float) else value

    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([map(format_cell, row) for row in rows])
    lines = [line + (separator if trailing else "") for line in text.getvalue().splitlines()]
    if blank_lines:
        lines = ["", *lines[:4], "", *lines[4:], ""]
    return "\n".join(([title] if title else []) + lines).replace("\n", newline).encode(encoding)


@settings(max_examples=150)
@given(
    dialect=DIALECTS,
    header=st.sampled_from(["none", "names", "counter"]),
    index=st.sampled_from(["none", "counter", "time"]),
    regions=st.integers(3, 9),
    scale=st.sampled_from([1e-7, 1, 1e4]),
    censored=st.sets(st.integers(2, 18), max_size=3),
)
def test_series_round_trip_in_any_dialect(
    tmp_path_factory, dialect, header, index, regions, scale, censored
):
    values = simulate_scan(1, 20, regions) * scale
    values[list(censored)] = np.nan
    names = [f"Région {i}, left" for i in range(regions)] if header == "names" else range(regions)
    rows = ([] if header == "none" else [list(map(str, names))]) + values.tolist()
    if index != "none":
        steps = map(str, range(20)) if index == "counter" else (2.5 * np.arange(20)).tolist()
        corner = [] if header == "none" else ["time" if index == "time" else "index"]
        rows = [[first, *row] for first, row in zip([*corner, *steps], rows, strict=True)]
    directory = write_files(
        tmp_path_factory.mktemp("series"), {"scan.txt": format_table(rows, **dialect)}
    )
    study = load(directory, orientation="time_rows")
    assert_array_equal(read_single_scan(study), values)
    assert header != "names" or study.regions["name"].tolist() == names


@settings(max_examples=100)
@given(dialect=DIALECTS, order=st.permutations(range(4)), rows=st.permutations(range(6)))
def test_participants_round_trip_in_any_dialect(tmp_path_factory, dialect, order, rows):
    table = pd.DataFrame(
        {
            "participant_id": ["007", "010", "011", "100", "101", "110"],
            "diagnosis": ["Contrôle", "AD, early", 'AD "late"', None, "Contrôle", "AD, early"],
            "age": [61.5, np.nan, 70.25, 55.0, 1.125, 80.0],
            "site": ["1", "2", "1", "2", "1", "2"],
        }
    )
    written = table.iloc[list(rows), list(order)]
    content = format_table([list(written), *written.to_numpy().tolist()], **dialect)
    directory = write_files(tmp_path_factory.mktemp("table"), {"people.txt": content})
    scans = {f"sub-{person}": simulate_scan(i) for i, person in enumerate(table["participant_id"])}
    study = load(scans, directory / "people.txt")
    pd.testing.assert_frame_equal(study.scans[list(table)].reset_index(drop=True), table)


VALUES = simulate_scan(regions=4)
FRAME = label_regions(VALUES)
BODY = FRAME.to_csv(sep="\t", index=False, header=False)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("#1\t#2\t#4\t#7\n" + BODY, ["1", "2", "4", "7"]),
        ("# a b c d\n" + BODY.replace("\t", " "), list("abcd")),
        ("2001\t2002\t2101\t2102\n" + BODY, ["2001", "2002", "2101", "2102"]),
        (FRAME.to_csv(index_label=False, sep=" ", quoting=csv.QUOTE_NONNUMERIC), list(FRAME)),
        (FRAME.reset_index().to_csv(), list(FRAME)),
        (FRAME.T.to_csv(), list(FRAME)),
        (FRAME.T.to_csv(header=False), list(FRAME)),
        (FRAME.T.add_prefix("t").rename_axis("region").to_csv(), list(FRAME)),
        (FRAME.assign(File="rest.nii").to_csv(index=False), list(FRAME)),
        ("Study 12,,,\n,,,\n" + FRAME.to_csv(index=False) + ",,,\n" * 99, list(FRAME)),
        (FRAME.to_csv(index=False) + "Exported on Monday\n", list(FRAME)),
        (FRAME.set_axis(list("abcd"), axis=1).to_string(index=False), list("abcd")),
        ("a\tb\tc\td\n" + "-\t-\t-\t-\n" + BODY, list("abcd")),
        ("a\tb\tc\td\n" + "(%)\t(%)\t(%)\t(%)\n" + BODY, list("abcd")),
        ("#1\t#2\t#4\t#7\n" + "-\t-\t-\t-\n" + BODY, ["1", "2", "4", "7"]),
        (FRAME.assign(csf=VALUES[::-1, 0], Background=1.5).to_csv(index=False), list(FRAME)),
    ],
    ids=[
        *("cpac", "savetxt", "atlas labels", "R", "index twice", "rows", "bare rows", "timed rows"),
        *("file column", "spreadsheet margins", "footer", "aligned"),
        *("rule", "units", "cpac with a rule", "nuisance"),
    ],
)
def test_header_styles_need_no_option(tmp_path, text, names):
    study = load(write_files(tmp_path, {"scan.txt": text}))
    assert_array_equal(read_single_scan(study), VALUES)
    assert study.regions["name"].tolist() == names


@pytest.mark.parametrize("title", [[], ["name"]])
@pytest.mark.parametrize("is_row", [False, True])
def test_a_workbook_lists_region_names_in_one_column_or_row(tmp_path, title, is_row):
    names = ["Left insula", "Right insula", "Precuneus", "Thalamus"]
    frame = pd.DataFrame([names] if is_row else title + names)
    frame.to_excel(tmp_path / "atlas.xlsx", header=False, index=False, startrow=1, startcol=1)
    study = load({"scan": VALUES}, regions=tmp_path / "atlas.xlsx")
    assert study.regions["name"].tolist() == names


def test_a_time_column_gives_the_repetition_time(tmp_path):
    study = load(write_files(tmp_path, {"a.csv": FRAME.assign(time=0.72 * np.arange(40))}))
    assert study.series["a"].tr == 0.72
    assert_array_equal(read_single_scan(study), VALUES)


def test_skipped_time_steps_are_censored_volumes(tmp_path):
    study = load(
        write_files(tmp_path, {"a.csv": FRAME.assign(time=0.72 * np.arange(40)).drop([5, 6])})
    )
    assert study.series["a"].tr == 0.72
    assert_array_equal(read_single_scan(study), FRAME.drop([5, 6]).reindex(range(40)))


@pytest.mark.parametrize("text", ["#,id,dx\n1,a,x\n2,b,y\n", "# id,dx\na,x\nb,y\n"])
def test_a_header_that_starts_like_a_comment(tmp_path, text):
    study = load(
        {"a": simulate_scan(), "b": simulate_scan(1)},
        write_files(tmp_path, {"p.csv": text}) / "p.csv",
    )
    assert study.scans["dx"].tolist() == ["x", "y"]


def test_thousands_are_not_decimals(tmp_path):
    values = (VALUES * 100 + 5000).round(1)
    study = load(write_files(tmp_path, {"a.tsv": label_regions(values).map("{:,.1f}".format)}))
    assert_array_equal(read_single_scan(study), values)


def test_integer_values_are_not_a_header(tmp_path):
    values = (VALUES * 100 + 5000).round()
    text = pd.DataFrame(values.astype(int)).to_csv(index=False, header=False)
    assert_array_equal(read_single_scan(load(write_files(tmp_path, {"a.1D": text}))), values)


def test_a_row_of_totals_is_not_a_volume(tmp_path):
    study = load(write_files(tmp_path, {"a.csv": FRAME.to_csv() + "Mean,1,2,3,4\n"}))
    assert_array_equal(read_single_scan(study), VALUES)
    assert has_note(study, "a.csv", "Mean")


@pytest.mark.parametrize("spelling", ["{!r}", "{:+.17g}", "{:.16E}", "{:026.17f}"])
@pytest.mark.parametrize("separator", [",", "\t", "  "])
def test_every_digit_is_read_exactly(tmp_path, spelling, separator):
    rows = [[spelling.format(value) for value in row] for row in (VALUES / 7).tolist()]
    study = load(write_files(tmp_path, {"a.txt": "\n".join(map(separator.join, rows))}))
    assert_array_equal(
        read_single_scan(study), [[float(format_cell) for format_cell in row] for row in rows]
    )


@pytest.mark.parametrize("cell", ["true", "false", '"a"', "[1]", "{}", "1],[2", "1-2", "1.2.3"])
def test_a_cell_that_is_no_number_is_never_read_as_one(cell):
    rows = ["0.5\t1.5\t2.5"] * 40
    rows[17] = f"0.5\t{cell}\t2.5"
    with pytest.raises(InputError, match=r"line 18 has .* in place of a number"):
        read_grid(parse_sheet("\n".join(rows)), None, [])


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=6))
def test_plain_numbers_are_read_exactly(numbers):
    text = "\n".join("\t".join(map(repr, row)) for row in (numbers[:3], numbers[3:]))
    assert read_grid(parse_sheet(text), None, []).values.ravel().tolist() == numbers


@pytest.mark.parametrize(
    ("separator", "notation", "missing"),
    [
        ("\t", ".6f", "n/a"),
        (" ", "12.3f", "NaN"),
        (",", ".17g", ""),
        (" ", ".18e", "nan"),
        (";", "+.3f", "#N/A"),
    ],
)
def test_a_large_table_is_read_as_python_reads_each_cell(separator, notation, missing, monkeypatch):
    monkeypatch.setattr("fcdash.io.readers.grid.CELLS_PER_BATCH", 21_000)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(430, 50)) * 10.0 ** rng.integers(-9, 9, (430, 50))
    rows = [[format(value, notation) for value in row] for row in values]
    expected = np.array([list(map(float, row)) for row in rows])
    for row, column in (3, 0), (200, 49), (419, 49), (429, 7):
        rows[row][column], expected[row, column] = missing, np.nan
    sheet = parse_sheet("\n".join(map(separator.join, rows)))
    assert_array_equal(read_grid(sheet, None, []).values, expected)


def test_a_batch_without_a_decimal_comma_keeps_the_tables_notation(monkeypatch):
    monkeypatch.setattr("fcdash.io.readers.grid.CELLS_PER_BATCH", 6)
    sheet = parse_sheet("1.200,5;3,25\n" * 3 + "1.200;1.300\n")
    assert read_grid(sheet, None, []).values[-2:].tolist() == [[1200.5, 3.25], [1200, 1300]]


@pytest.mark.parametrize("row", ["0.5  2.5", "0.5 2.5 ", " 0.5 2.5"])
def test_a_spare_space_is_no_missing_value(row):
    rows = ["0.5 1.5 2.5"] * 40
    rows[17] = row
    with pytest.raises(InputError, match="line 18 has 2 values where the others have 3"):
        read_grid(parse_sheet("\n".join(rows)), None, [])
