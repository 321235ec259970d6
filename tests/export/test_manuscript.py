"""The Word document, the results paragraph and BibTeX."""

import re
from io import BytesIO

import docx
import pytest

import fcdash
from fcdash.analyses.citations import CITATIONS
from fcdash.export.bibtex import format_bibtex
from fcdash.export.record import build_record
from fcdash.export.report import Panel, Report
from fcdash.export.report_docx import render_docx
from tests.export import small_study
from tests.export.small_study import GROUPS, LABEL


@pytest.fixture(scope="module")
def study():
    series, participants = small_study.make_arrays()
    participants["mean_fd"] = [0.3 + n / 100 if n < 9 else n / 200 for n in range(36)]
    return fcdash.load(series, participants, label=LABEL)


@pytest.fixture(scope="module")
def record(study):
    return build_record(fcdash.contrast(study, max_motion=0.2), {})[0]


def test_consecutive_figures_are_cited_as_a_range(record):
    panel, other = Panel(record, "map"), Panel(record.model_copy(update={"headline": ""}), "map")
    assert Report([record], [[panel]] * 3).cite_figures([record]) == "Figures 1–3"
    layout = [[panel], [other], [panel], [panel]]
    assert Report([record], layout).cite_figures([record]) == "Figures 1, 3 and 4"


def test_derived_covariates_are_named_in_words(record):
    sentences = ["Adjusted for mean_connectivity and my_volume_count."]
    report = Report([record.model_copy(update={"methods": sentences, "results": sentences})], [])
    for paragraphs in report.methods, report.results:
        assert dict(paragraphs)["Linear model"] == (
            "Adjusted for mean connectivity and my_volume_count."
        )


def test_the_text_table_and_diagram_count_the_analysed_scans(study, record):
    report = Report([record], [])
    document = docx.Document(BytesIO(render_docx(report, study)))
    text = "\n".join(paragraph.text for paragraph in document.paragraphs)
    assert "Of 36 scans, 9 were excluded from the analysis (motion over 0.2)" in text
    assert "included 27 scans of 14 participants" in text
    assert all(f"scan{number:02}" in text for number in range(9))
    rows = {row.cells[0].text: [c.text for c in row.cells[1:]] for row in document.tables[0].rows}
    assert dict(zip(rows["Characteristic"], rows["Scans, n"], strict=True)) == {
        "All": "27",
        GROUPS[0]: "8",
        f"{LABEL} {GROUPS[1]}": "9",
        GROUPS[2]: "10",
        "SMD": "",
    }
    assert len(document.inline_shapes) == 1
    counts = re.findall(r"n\xa0=\xa0(\d+)", report.flow_figures[0].svg.decode())
    assert counts[:4] == ["36", "9", "9", "27"]


def test_different_samples_get_a_table_each(study, record):
    report = Report([record, build_record(fcdash.contrast(study), {})[0]], [])
    assert [table.rows[2][:2] for table in report.tables] == [["Scans, n", n] for n in ("27", "36")]
    assert [figure.label for figure in report.flow_figures] == ["S1", "S2"]
    assert "included 36 scans" in dict(report.methods)["Participants (Linear model 2)"]


@pytest.mark.parametrize(
    ("analysis", "expected"), [("describe_sample", []), ("find_clusters", ["S1"])]
)
def test_only_a_pinned_flow_of_scans_replaces_the_supplementary_one(study, analysis, expected):
    result = getattr(fcdash, analysis)(study)
    record = build_record(result, result.tables)[0]
    report = Report([record], [[Panel(record, "flow", b"<svg/>")]])
    assert [figure.label for figure in report.flow_figures] == expected


def test_one_sample_has_one_table_whatever_the_label(study):
    records = [build_record(fcdash.contrast(study, label=name), {})[0] for name in ("age", LABEL)]
    (table,) = Report(records, []).tables
    assert GROUPS[0] in table.rows[0]


def test_a_reference_group_is_not_described_as_excluded(study):
    result = fcdash.find_clusters(study, k=2, reference={LABEL: GROUPS[0]})
    sample = build_record(result, result.tables)[0].sample
    assert [(s.name, len(s.exclusions)) for s in sample.flow.stages] == [("reference", 12)]
    assert f"12 were used as the reference group ({LABEL} = {GROUPS[0]}," in sample.sentences[0]


def test_results_cite_their_figure_whose_caption_names_the_data(study, record):
    other = build_record(fcdash.contrast(study, measure="partial"), {})[0]
    panels = [Panel(item, "p_values", b"<svg/>") for item in (record, other)]
    report = Report([record, other], [panels])
    assert "Data: Pearson connectivity; n = 27 scans. (b)" in report.figures[0].caption
    assert report.figures[0].caption.endswith("Data: partial connectivity; n = 36 scans.")
    assert report.results[1][1] == other.headline.removesuffix(".") + " (Figure 1b)."


def test_bibtex_has_the_fields_of_a_reference():
    fields = dict(re.findall(r"(\w+) = \{(.*)\},", format_bibtex([CITATIONS["optics"]])))
    assert fields == {
        "author": "Ankerst, M. and Breunig, M. M. and Kriegel, H.-P. and Sander, J.",
        "year": "1999",
        "title": "{OPTICS: ordering points to identify the clustering structure}",
        "journal": "ACM SIGMOD Record",
        "volume": "28",
        "number": "2",
        "pages": "49--60",
    }


def test_every_reference_becomes_an_entry():
    keys = re.findall(r"^@\w+\{(\w+),$", format_bibtex(CITATIONS.values()), re.MULTILINE)
    assert len(set(keys)) == len(CITATIONS)
