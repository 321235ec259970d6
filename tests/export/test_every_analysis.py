"""What a manuscript needs of every analysis, those added later too."""

import ast
import csv
import re
from pathlib import Path

import plotly.io
import pytest

import fcdash
from fcdash.analyses import ANALYSES, get_analysis
from fcdash.analyses.citations import CITATIONS, KEY, resolve_citations
from fcdash.export.captions import CAPTIONS
from fcdash.export.recipe import Recipe
from fcdash.export.record import build_record
from fcdash.validation import validate_model
from tests.export import small_study
from tests.export.small_study import LABEL

FAST_KEYWORDS = {"repeats": 1, "folds": 3, "orders": [2, 3], "colour": LABEL, "scan": "scan00"}
KEYWORDS_BY_ANALYSIS = {
    "predict_outcome": {"label": "age"},
    "compare_regressors": {"label": "age"},
    "run_multiverse": {"measures": ["pearson"], "component_counts": [3]},
}
USERS_MARKUP = re.compile(r"<script>|<b>north|<i>group|<u>|<s>|south, %\{")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return small_study.load_small_study(tmp_path_factory.mktemp("files"))


@pytest.fixture(scope="module", params=ANALYSES)
def result(request, study, tmp_path_factory, quick_power):
    analysis = get_analysis(request.param)
    fields = analysis.parameters.model_fields
    keywords = {name: value for name, value in FAST_KEYWORDS.items() if name in fields}
    if request.param == "apply_model":
        path = tmp_path_factory.mktemp("model") / "model"
        keywords["model"] = fcdash.classify(study, repeats=1, folds=3).save_model(path)
    if request.param == "replicate_clusters":  # which needs 40 participants
        study = small_study.load_small_study(tmp_path_factory.mktemp("files"), people=42)
    return analysis(study, **keywords | KEYWORDS_BY_ANALYSIS.get(request.param, {}))


def collect_strings(value):
    """Every string that plotly may draw. Custom data is drawn only if a template asks for it."""
    if isinstance(value, dict):
        ignored_keys = {"meta", "uid"} | (
            {"customdata"} if "customdata" not in value.get("hovertemplate", "") else set()
        )
        return [
            text
            for k, item in value.items()
            if k not in ignored_keys
            for text in collect_strings(item)
        ]
    if isinstance(value, list):
        return [text for item in value for text in collect_strings(item)]
    return [value] if isinstance(value, str) else []


def test_it_declares_its_tables(result):
    assert set(result.table_factories) <= set(get_analysis(result.analysis).tables)


def test_its_figures_have_captions(result):
    captions = CAPTIONS["default"] | CAPTIONS.get(result.analysis, {})
    assert set(result.figures) <= set(captions)


def test_its_sample_has_the_scans_of_its_summary(result):
    assert build_record(result, result.tables)[0].sample.flow.n_scans == result.summary["n_scans"]


def test_it_writes_its_methods(result):
    assert result.methods
    assert all(sentence.endswith(".") for sentence in result.methods)
    assert not KEY.search(resolve_citations(" ".join(result.methods))[0])


def test_its_results_are_complete_sentences(result):
    for sentence in build_record(result, result.tables)[0].results:
        assert sentence.endswith(".")
        assert not re.search(r"\b(nan|inf)\b|None|\?", sentence)


def test_its_parameters_and_summary_survive_a_recipe(result):
    step = build_record(result, result.tables)[0].step
    (read,) = Recipe.model_validate_json(
        Recipe(study={"name": ""}, steps=[step]).model_dump_json()
    ).steps
    assert validate_model(type(result.parameters), read.parameters) == result.parameters
    assert read.summary == result.summary


def test_users_words_stay_text_in_its_figures_and_files(result):
    for name, figure in result.figures.items():
        strings = collect_strings(plotly.io.json.from_json_plotly(figure.to_json()))
        axes = *figure.select_xaxes(), *figure.select_yaxes()
        aliased = {category for axis in axes for category in axis.labelalias or ()}
        assert [text for text in set(strings) - aliased if USERS_MARKUP.search(text)] == [], name
    for name, content in build_record(result, result.tables)[1].items():
        assert re.fullmatch(r"\w[\w-]*\.(csv|json)", name)
        cells = [cell for row in csv.reader(content.decode().splitlines()) for cell in row]
        assert [cell for cell in cells if cell.startswith(("=", "@"))] == [], name


def test_every_cited_key_has_a_reference():
    files = set(Path(fcdash.__file__).parent.rglob("*.py"))
    keys = {
        key
        for file in files
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for key in KEY.findall(node.value)
    }
    assert keys - {"key"} <= set(CITATIONS)


def test_citations_read_as_author_and_year():
    text, references = resolve_citations("ARI [ari], OPTICS [optics], tree [phantoms], dose [mg].")
    assert text == (
        "ARI (Hubert and Arabie, 1985), OPTICS (Ankerst et al., 1999), tree (Hawco et al., 2018), "
        "dose [mg]."
    )
    assert references == {CITATIONS[key] for key in ("ari", "optics", "phantoms")}
