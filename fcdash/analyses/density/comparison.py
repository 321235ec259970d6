"""The result of `compare_density`: both methods on two measures."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from fcdash.analyses.clustering.compute import ScoredClustering
from fcdash.analyses.clustering.report import build_agreement_table, summarise_scores
from fcdash.analyses.density.compute import COMPARED_METHODS, DensityResult
from fcdash.analyses.density.report import build_purity_highlight, report_density
from fcdash.analyses.result import Highlight, Result
from fcdash.figures.theme import Figure, escape_text
from fcdash.formatting import format_count

COLUMN_TITLES = {
    "n_clusters": "Clusters",
    "n_outliers": "Outliers",
    "purity": "Purity",
    "chance_purity": "By chance",
    "label_free_purity": "Label-free",
    "ari": "ARI",
    "separation_index": "Separation",
}


def report_density_comparison(
    computed: dict[tuple[str, str], DensityResult], colour: str | None
) -> Result:
    results: dict[str, Result] = {}
    clusterings: dict[str, ScoredClustering] = {}
    figures: dict[str, Callable[[], Figure]] = {}
    for index, ((measure, method), density) in enumerate(computed.items()):
        name = f"{method}, {measure}"
        results[name], clusterings[name] = report_density(density, colour), density.scored
        kind = "epsilon" if method == "DBSCAN" else "reachability"
        figure_name = f"{kind}_{index // len(COMPARED_METHODS) + 1}"
        figures[figure_name] = partial(
            _add_measure_title, results[name].figure_factories[kind], measure
        )
    first = next(iter(clusterings.values()))
    embedding = first.embedding
    counts = sorted({scored.clustering.n_clusters for scored in clusterings.values()})
    headline = f"The combinations disagree: they find {counts[0]} to {counts[-1]} clusters."
    if len(counts) == 1:
        headline = f"Every combination finds {format_count(counts[0], 'cluster')}."
    if embedding.uses_label_selection:
        headline += " Their edges were selected by the label."
    return Result(
        headline=headline,
        summary={"n_scans": len(embedding.points)}
        | {name: result.summary for name, result in results.items()},
        highlights=[_build_highlight(name, scored) for name, scored in clusterings.items()],
        figure_factories=figures,
        table_factories={"comparison": lambda: _build_comparison_table(clusterings)},
        notes=[note for result in results.values() for note in result.notes],
        methods=list(dict.fromkeys(line for result in results.values() for line in result.methods)),
        sample=first.sample,
    )


def _add_measure_title(build_figure: Callable[[], Figure], measure: str) -> Figure:
    figure = build_figure()
    figure["layout"]["xaxis"]["title"]["text"] += f" · {escape_text(measure)}"
    return figure


def _build_highlight(name: str, scored: ScoredClustering) -> Highlight:
    if scored.agreement is None:
        return Highlight(name, format_count(scored.clustering.n_clusters, "cluster"))
    purity = build_purity_highlight(name, scored.agreement)
    return Highlight(name, purity.value, f"purity; {purity.beside}")


def _build_comparison_table(clusterings: dict[str, ScoredClustering]) -> pd.DataFrame:
    rows, headings = {}, {}
    for name, scored in clusterings.items():
        scores = summarise_scores(scored)
        rows[name] = {title: scores[key] for key, title in COLUMN_TITLES.items() if key in scores}
        if agreement := scored.agreement:
            for level, purity in build_agreement_table(agreement)["Purity"].items():
                column = f"Purity of {level}"
                rows[name][column] = purity
                headings[column] = f"Purity of {agreement.label.format_level(str(level))}"
    table = pd.DataFrame.from_dict(rows, "index").dropna(axis=1, how="all").rename_axis("Method")
    table.attrs["headings"] = headings
    return table
