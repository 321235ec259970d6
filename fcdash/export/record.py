"""A result as plain data, independent of the cache, the study's options and the code version."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
from pydantic import BaseModel

from fcdash.analyses.result import Finding, Highlight, Result
from fcdash.analyses.sample.compute import SampleDescription, compute_description
from fcdash.analyses.sample.flow import Flow
from fcdash.analyses.sample.parameters import SampleParameters
from fcdash.analyses.sample.report import build_table_1, describe_table_1
from fcdash.export.captions import describe_features
from fcdash.export.headings import format_headings
from fcdash.export.methods import describe_participants, describe_time_series
from fcdash.export.recipe import Step, get_versions
from fcdash.export.results import describe_results
from fcdash.export.tables import encode_csv, format_cell, reset_named_index, slugify
from fcdash.features.sample import add_label, build_sample
from fcdash.features.variables import Variable
from fcdash.study.model import Study

SAMPLE_TABLE = "table_1"  # saved with every result, so that a rerun verifies it
MAX_ROWS, MAX_COLUMNS = 25, 10  # of a table that a report shows


class SampleRecord(BaseModel):
    flow: Flow
    table: list[list[str]]  # Table 1; the first row is the header
    table_note: str
    sentences: list[str]  # the methods text on the participants


class ResultRecord(BaseModel):
    step: Step
    headline: str
    highlights: list[Highlight]
    findings: list[Finding]
    notes: list[str]
    data: str  # the methods text on the time series; in fcdash 0.1, on the participants too
    methods: list[str]
    chosen: dict[str, object]
    short_tables: dict[str, list[list[str]]]  # the first row is the header
    versions: dict[str, str]
    # Absent from the pins of fcdash 0.1:
    sample: SampleRecord | None = None
    results: list[str] = []  # sentences for a paper; without them, the headline serves
    features: str = ""  # the measure and level, for captions


def build_record(
    result: Result, tables: Mapping[str, pd.DataFrame]
) -> tuple[ResultRecord, dict[str, bytes]]:
    """Return the record, and the content of summary.json and each CSV file by name."""
    study = result.study
    description = _describe_sample(result, tables)
    table_1 = build_table_1(description)
    files = {
        f"{slugify(name)}.csv": encode_csv(table)
        for name, table in {**tables, SAMPLE_TABLE: table_1}.items()
    }
    step = Step(
        analysis=result.analysis,
        options=study.options.model_dump(mode="json"),
        parameters=result.parameters.model_dump(mode="json"),
        summary=result.summary,
        tables={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    record = ResultRecord(
        step=step,
        headline=result.headline,
        highlights=result.highlights,
        findings=result.findings,
        notes=[note for note in result.notes if not _is_exclusion_note(note, description.flow)],
        data=describe_time_series(study, description.sample),
        methods=list(dict.fromkeys(result.methods)),
        chosen=result.chosen,
        short_tables={
            name: _format_rows(table, study)
            for name, table in tables.items()
            if 0 < len(table) <= MAX_ROWS and table.shape[1] <= MAX_COLUMNS and name != SAMPLE_TABLE
        },
        versions=get_versions(),
        results=describe_results(result, tables),
        features=describe_features(result),
        sample=SampleRecord(
            flow=description.flow,
            table=_format_rows(table_1, study),
            table_note=describe_table_1(description),
            sentences=describe_participants(study, description.sample, description.flow),
        ),
    )
    return record, files | {"summary.json": json.dumps(result.summary, indent=2).encode()}


def _describe_sample(result: Result, tables: Mapping[str, pd.DataFrame]) -> SampleDescription:
    """Describe the scans that `result` analysed: by subtype if it found any, else by label."""
    sample = result.sample or build_sample(result.study)
    if result.analysis == "find_clusters" and result.summary["n_clusters"] > 1:
        clusters = tables["clusters"]["cluster"].reindex(sample.scans)
        codes, levels = pd.factorize(clusters.where(clusters >= 0), sort=True)
        sample = replace(sample, label=Variable("Cluster", [f"{n:g}" for n in levels], codes))
    if sample.label is None:
        sample = add_label(result.study, sample, None, allow_continuous=True)
    parameters = result.parameters
    columns = parameters.variables if isinstance(parameters, SampleParameters) else ()
    description = compute_description(result.study, sample, columns)
    return replace(description, flow=_name_reference(description.flow, result))


def _name_reference(flow: Flow, result: Result) -> Flow:
    """Give the reference group's condition as the reason why its scans were not clustered."""
    if not any(stage.name == "reference" for stage in flow.stages):
        return flow
    conditions = result.parameters.model_dump()["reference"]
    reason = ", ".join(f"{column} = {' or '.join(names)}" for column, names in conditions.items())
    stages = (
        replace(stage, exclusions=dict.fromkeys(stage.exclusions, f"{reason}, not clustered"))
        if stage.name == "reference"
        else stage
        for stage in flow.stages
    )
    return replace(flow, stages=tuple(stages))


def _is_exclusion_note(note: str, flow: Flow) -> bool:
    """Return whether `note` only abbreviates exclusions that the report lists in full."""
    scans = (scan for stage in flow.stages for scan in stage.exclusions)
    return note.startswith(("Excluded ", "Also excluded")) and any(scan in note for scan in scans)


def _format_rows(table: pd.DataFrame, study: Study) -> list[list[str]]:
    table = reset_named_index(table)
    rows = [list(map(format_cell, row)) for row in table.to_numpy(object)]
    return [format_headings(table, study), *rows]
