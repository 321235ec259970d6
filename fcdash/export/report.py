"""The content of a report, which the HTML, text and Word files and the Report page all show."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from string import ascii_lowercase

from fcdash.analyses.citations import resolve_citations
from fcdash.analyses.clustering.findings import DERIVED_NAMES
from fcdash.analyses.sample.flow import Flow
from fcdash.analyses.sample.report import build_flow_diagram
from fcdash.export.captions import get_caption, get_section_title
from fcdash.export.methods import describe_software
from fcdash.export.record import ResultRecord, SampleRecord
from fcdash.export.results import cite_figure
from fcdash.export.svg import compose_panels
from fcdash.figures.flow import draw_flow_svg
from fcdash.formatting import format_count, format_list

MAX_GROUP_COLUMNS = 4  # in one block of Table 1
MIN_CITED_SENTENCES = 2  # of methods text that a later result cites and does not repeat

type Paragraph = tuple[str, str]  # heading and text


@dataclass(frozen=True)
class Panel:
    """One figure of a result: an SVG image, plotly's interactive HTML, or both."""

    record: ResultRecord
    name: str
    svg: bytes = b""
    html: str = ""


@dataclass(frozen=True)
class ReportFigure:
    label: str  # "1", or "S1" for a supplementary figure
    caption: str
    svg: bytes
    panels: Sequence[Panel] = ()


@dataclass(frozen=True)
class ReportTable:
    number: int
    caption: str
    rows: list[list[str]]  # the first is the header
    note: str

    @property
    def blocks(self) -> list[list[list[str]]]:
        """The rows, split by column into blocks that fit a page, each with the row labels."""
        column_count = len(self.rows[0])
        if column_count <= MAX_GROUP_COLUMNS + 3:  # the labels, All and SMD
            return [self.rows]
        return [
            [[row[0], *row[start : start + MAX_GROUP_COLUMNS + 1]] for row in self.rows]
            for start in range(1, column_count, MAX_GROUP_COLUMNS + 1)
        ]


@dataclass(frozen=True)
class Report:
    """Results of one study, and their figures as lists of panels."""

    records: Sequence[ResultRecord]
    layout: Sequence[Sequence[Panel]]

    @cached_property
    def figures(self) -> list[ReportFigure]:
        return [_build_figure(str(number), panels) for number, panels in enumerate(self.layout, 1)]

    @cached_property
    def flow_figures(self) -> list[ReportFigure]:
        """A supplementary flow diagram for each distinct sample that has none among the figures."""
        figures: list[ReportFigure] = []
        pinned_flows = [
            panel.record.sample.flow
            for panels in self.layout
            for panel in panels
            if panel.record.step.analysis == "describe_sample" and panel.svg and panel.record.sample
        ]
        for sample, records in self._samples:
            if not any(_is_same_sample(sample.flow, flow) for flow in pinned_flows):
                caption = f"Flow of scans into the analysed sample{self._format_scope(records)}."
                svg = draw_flow_svg(build_flow_diagram(sample.flow))
                figures.append(ReportFigure(f"S{len(figures) + 1}", caption, svg))
        return figures

    @cached_property
    def tables(self) -> list[ReportTable]:
        """One table of characteristics for each distinct sample."""
        tables: list[ReportTable] = []
        for sample, records in self._samples:
            caption = f"Characteristics of the analysed sample{self._format_scope(records)}."
            note, _ = resolve_citations(sample.table_note)
            tables.append(ReportTable(len(tables) + 1, caption, sample.table, note))
        return tables

    @property
    def methods(self) -> list[Paragraph]:
        return [
            (heading, _replace_derived_names(resolve_citations(text)[0]))
            for heading, text in self._list_methods()
        ]

    @property
    def results(self) -> list[Paragraph]:
        paragraphs = []
        for record in self.records:
            first, *others = record.results or re.split(
                r"(?<=\.) (?=[A-Z])", record.headline, maxsplit=1
            )
            sentences = [cite_figure(first, self.cite_figures([record])), *others]
            paragraphs.append((self.get_title(record), _replace_derived_names(" ".join(sentences))))
        return paragraphs

    @property
    def references(self) -> list[str]:
        texts = [text for _, text in self._list_methods()]
        texts += [record.sample.table_note for record in self.records if record.sample]
        return sorted(resolve_citations(" ".join(texts))[1], key=str.casefold)

    @property
    def exclusions(self) -> list[str]:
        """Every excluded scan by name, in one line for each reason."""
        lines_by_record = [
            _list_exclusions(r.sample.flow) if r.sample else [] for r in self.records
        ]
        return self._merge_lines(lines_by_record)

    @property
    def notes(self) -> list[str]:
        return self._merge_lines([record.notes for record in self.records])

    @property
    def appendices(self) -> list[tuple[str, list[str]]]:
        lists = {
            "References": self.references,
            "Excluded scans": self.exclusions,
            "Notes on the data": self.notes,
        }
        return [(heading, lines) for heading, lines in lists.items() if lines]

    def get_title(self, record: ResultRecord) -> str:
        """Return the analysis's title, numbered if the report has several runs of it."""
        runs = [other for other in self.records if other.step.analysis == record.step.analysis]
        title = get_section_title(record.step.analysis)
        return f"{title} {runs.index(record) + 1}" if len(runs) > 1 else title

    def cite_figures(self, records: Sequence[ResultRecord]) -> str:
        """Return a reference, such as "Figures 1a and 2", to the figures of `records`."""
        labels = []
        for number, panels in enumerate(self.layout, 1):
            letters = [
                ascii_lowercase[i] for i, panel in enumerate(panels) if panel.record in records
            ]
            if len(letters) == len(panels):
                labels.append(str(number))
            elif letters:
                labels.append(f"{number}{','.join(letters)}")
        noun = "Figures" if len(labels) > 1 else "Figure"
        if len(labels) > 2 and "".join(labels).isdigit():
            first, last = int(labels[0]), int(labels[-1])
            if last - first + 1 == len(labels):
                return f"{noun} {first}–{last}"
        return f"{noun} {format_list(labels, len(labels))}" if labels else ""

    def format_methods(self) -> str:
        parts = [f"{heading}. {text}" for heading, text in self.methods]
        parts += ["\n".join([heading, *lines]) for heading, lines in self.appendices]
        return "\n\n".join(parts) + "\n"

    def _list_methods(self) -> list[Paragraph]:
        """State once what holds for every result, and the rest under the result's own title."""
        has_same_data = len({record.data for record in self.records}) == 1
        shared = []
        if has_same_data and len(self.records) > 1:
            shared = _find_common_prefix([record.methods for record in self.records])
        paragraphs = [
            *self._describe_participants(),
            ("Data", [self.records[0].data, *shared] if has_same_data else []),
        ]
        for index, record in enumerate(self.records):
            sentences = [record.data, *record.methods]
            if has_same_data:
                sentences = self._abbreviate_methods(index, len(shared))
            paragraphs.append((self.get_title(record), sentences))
        software = dict.fromkeys(describe_software(record.versions) for record in self.records)
        paragraphs.append(("Software", list(software)))
        return [(title, " ".join(filter(None, texts))) for title, texts in paragraphs if any(texts)]

    def _abbreviate_methods(self, index: int, start: int) -> list[str]:
        """Return a record's methods from `start`, citing an earlier record that began alike."""
        sentences = self.records[index].methods[start:]
        lengths = [
            len(_find_common_prefix([sentences, other.methods[start:]]))
            for other in self.records[:index]
        ]
        if (length := max(lengths, default=0)) < MIN_CITED_SENTENCES or length == len(sentences):
            return sentences
        title = self.get_title(self.records[lengths.index(length)])
        return [f"The first steps were those under “{title}”.", *sentences[length:]]

    def _describe_participants(self) -> list[tuple[str, list[str]]]:
        """Return a paragraph for each sample, titled with its results unless they are all."""
        return [
            (
                f"Participants{self._format_scope(records)}",
                [*sample.sentences, f"Table {number} describes the sample."],
            )
            for number, (sample, records) in enumerate(self._samples, 1)
        ]

    @cached_property
    def _samples(self) -> list[tuple[SampleRecord, list[ResultRecord]]]:
        """Each distinct sample, in its most detailed description, with the results that used it."""
        groups: list[tuple[SampleRecord, list[ResultRecord]]] = []
        for record in self.records:
            if (sample := record.sample) is None:
                continue
            for index, (other, records) in enumerate(groups):
                if _is_same_sample(sample.flow, other.flow):
                    detailed = max(other, sample, key=lambda s: (len(s.flow.groups), len(s.table)))
                    groups[index] = detailed, [*records, record]
                    break
            else:
                groups.append((sample, [record]))
        return groups

    def _format_scope(self, records: Sequence[ResultRecord]) -> str:
        """Name `records` in parentheses, unless they are the whole report."""
        if len(records) == len(self.records):
            return ""
        return f" ({'; '.join(map(self.get_title, records))})"

    def _merge_lines(self, lines_by_record: Sequence[list[str]]) -> list[str]:
        records_by_line: dict[str, list[ResultRecord]] = {}
        for record, lines in zip(self.records, lines_by_record, strict=True):
            for line in dict.fromkeys(lines):
                records_by_line.setdefault(line, []).append(record)
        return [line + self._format_scope(records) for line, records in records_by_line.items()]


def _build_figure(label: str, panels: Sequence[Panel]) -> ReportFigure:
    """Compose the panels and their captions. Data that all panels share are stated once."""
    sources = [_describe_source(panel.record) for panel in panels]
    is_shared = len(set(sources)) == 1
    sentences = []
    for letter, panel, source in zip(ascii_lowercase, panels, sources, strict=False):
        if len(panels) > 1:
            sentences.append(f"({letter})")
        sentences.append(get_caption(panel.record.step, panel.name))
        if source and not is_shared:
            sentences.append(f"Data: {source}.")
    if is_shared and sources[0]:
        sentences.append(f"Data{' in all panels' if len(panels) > 1 else ''}: {sources[0]}.")
    svg = compose_panels([panel.svg for panel in panels])
    return ReportFigure(label, " ".join(sentences), svg, panels)


def _describe_source(record: ResultRecord) -> str:
    """Return, for example, "Pearson connectivity; n = 72 held-out scans"."""
    summary, size = record.step.summary, ""
    if "n_test" in summary:
        size = f"n = {summary['n_train']:,} training and {summary['n_test']:,} held-out scans"
    elif summary.get("n_scans", 0) > 1:
        size = f"n = {format_count(summary['n_scans'], 'scan')}"
    return "; ".join(filter(None, [record.features, size]))


def _replace_derived_names(text: str) -> str:
    """Replace the identifiers of computed covariates, such as mean_connectivity, with words."""
    return re.sub(r"\w+", lambda word: DERIVED_NAMES.get(word[0], word[0]), text)


def _is_same_sample(first: Flow, second: Flow) -> bool:
    """Return whether two flows have the same scans, and no conflicting groups."""
    has_conflict = first.groups and second.groups and first.groups != second.groups
    return (first.stages, first.n_scans) == (second.stages, second.n_scans) and not has_conflict


def _list_exclusions(flow: Flow) -> list[str]:
    scans_by_reason: dict[str, list[str]] = {}
    for stage in flow.stages:
        for scan, reason in stage.exclusions.items():
            scans_by_reason.setdefault(reason, []).append(scan)
    return [
        f"{reason[:1].upper()}{reason[1:]} (n = {len(scans):,}): {', '.join(sorted(scans))}."
        for reason, scans in scans_by_reason.items()
    ]


def _find_common_prefix(sequences: Iterable[list[str]]) -> list[str]:
    columns = zip(*sequences, strict=False)
    return [column[0] for column in takewhile(lambda items: len(set(items)) == 1, columns)]
