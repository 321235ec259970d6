"""A sample's label as a linear model, and its test on every feature."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fcdash.errors import InputError, Keyword
from fcdash.features.sample import Sample
from fcdash.features.variables import Variable
from fcdash.formatting import format_count, format_list
from fcdash.methods.clustering.distances import compute_group_means
from fcdash.methods.statistics.glm import LinearModel, ModelFit
from fcdash.methods.statistics.linear_model import TooFewScansError, compute_nuisance_basis

type Columns = dict[str, np.ndarray]  # design columns by name, one value per scan

Fdr = Annotated[
    float,
    Field(gt=0, le=0.5, title="False discovery rate", description="The largest q that counts."),
]
MIN_ESTIMABLE_FRACTION = 0.75
VARIANCE_DESCRIPTIONS = {
    "pooled": "",
    "clustered": " Standard errors came from a sandwich estimator clustered by {unit} [sandwich], "
    "with a small-sample correction and Satterthwaite degrees of freedom [cr2].",
    "unequal": " Since the error variance was unequal, standard errors came from a sandwich "
    "estimator with Satterthwaite degrees of freedom [cr2].",
}


@dataclass(frozen=True)
class Design:
    """A design matrix whose rows are the means of one person's scans in one cell."""

    term: str  # what is tested: the label, or its product with the interaction column
    names: list[str]  # of the columns: the tested ones, other effects of the label, covariates
    matrix: np.ndarray  # rows x columns, without the intercept
    n_tested: int
    n_effects: int  # columns that involve the label or the interaction, the tested ones included
    rows: np.ndarray  # each scan's row
    units: np.ndarray  # each row's independent unit
    variance: Literal["pooled", "clustered", "unequal"]
    n_people: int

    @property
    def first_scans(self) -> np.ndarray:
        """The index of each row's first scan."""
        return np.unique(self.rows, return_index=True)[1]

    def build_model(self) -> LinearModel:
        tested, nuisance = np.hsplit(self.matrix, [self.n_tested])
        return LinearModel(tested, nuisance, None if self.variance == "pooled" else self.units)

    def average_rows(self, values: np.ndarray) -> np.ndarray:
        """Convert scans x features to rows x features."""
        return _average_rows(values, self.rows)


@dataclass(frozen=True)
class GroupEffect:
    design: Design
    contrast: ModelFit | None  # None if the tested term is collinear with the covariates
    covariates: list[str]
    collinear: list[str]  # the covariates that determine the tested term, or part of it
    notes: list[str]
    model_description: str

    @property
    def method(self) -> str:
        """The methods text, for false discovery rate control."""
        correction = "P values were corrected by the Benjamini-Hochberg procedure [fdr]."
        return f"{self.model_description} {correction}"


def fit_group_effect(
    values: np.ndarray,
    sample: Sample,
    interaction: Variable | None = None,
    pair: tuple[int, int] | None = None,
) -> GroupEffect:
    """Test the label on `values` (scans x features); every scan of `sample` must have a label.

    With `interaction`, its product with the label is tested. `pair` holds the codes of two groups,
    of which the first minus the second is tested in the model of all groups.
    """
    design = build_design(sample, interaction, pair)
    model, rows = design.build_model(), design.average_rows(values)
    covariates = sample.covariate_names
    if len(rows) <= design.matrix.shape[1] + 1 and (model.df_residual < 1 or not model.df_label):
        raise TooFewScansError(
            t"{format_count(len(rows), 'observation')} are too few for a model of "
            t"{format_list([design.term, *covariates], max_items=10)}. Use fewer "
            t"{Keyword('covariates')}, or a {Keyword('label')} with fewer groups."
        )
    notes = [
        f"{name} is a linear function of the other covariates, and adds nothing to the model."
        for name in _find_redundant_covariates(sample)
    ]
    collinear = []
    if model.df_label < design.n_tested:
        collinear = _find_collinear_covariates(sample, interaction, pair, model.df_label)
    if not model.df_label:
        description = (
            f"{design.term} was not tested, being collinear with {format_list(collinear)}."
        )
        return GroupEffect(design, None, covariates, collinear, notes, description)
    if collinear:
        notes.append(
            f"Only {model.df_label} of the {design.n_tested} contrasts of {design.term} were "
            f"tested; the rest are collinear with {format_list(collinear)}."
        )
    if model.estimable_fraction < MIN_ESTIMABLE_FRACTION:
        raise TooFewScansError(
            t"A group of {design.term} has only one independent {_get_unit_noun(sample)}, so its "
            t"variance is unknown. Exclude that group, or choose another {Keyword('label')}."
        )
    if design.variance == "pooled" and model.has_unequal_variance(rows):
        design = replace(design, variance="unequal")
        notes.append(
            f"The scans' variance depends on {design.term}, so robust standard errors were used."
        )
    fit = design.build_model().fit(rows)
    if len(rows) < len(values):
        notes.append(f"Repeated or identical scans were averaged per person and {design.term}.")
    description = _describe_model(sample, design, fit, interaction)
    return GroupEffect(design, fit, covariates, collinear, notes, description)


def build_design(
    sample: Sample, interaction: Variable | None = None, pair: tuple[int, int] | None = None
) -> Design:
    label = sample.label
    assert label is not None
    for variable in filter(None, [label, interaction]):
        if variable.n_levels < 2 and sample.incomplete_count:
            raise InputError(
                t"After excluding {format_count(sample.incomplete_count, 'scan')} for missing "
                t"covariates, the rest have the same {variable.column}. Use fewer "
                t"{Keyword('covariates')}, or choose another column."
            )
        if variable.n_levels < 2:
            raise InputError(
                f"Every scan here has the same {variable.column}, so there is nothing to compare. "
                "Choose another column, or widen the filter."
            )
    term, tested = label.column, _encode_variable(label, label.is_continuous)
    effects: Columns = {}
    if pair:  # with the second group as the reference, the first's coefficient is their difference
        effects = _encode_variable(label, False, reference=pair[1])
        name = f"{label.column}: {label.names[pair[0]]}"
        tested = {name: effects.pop(name)}
    cells = [label.codes]
    if interaction:
        _check_cells(label, interaction)
        modifiers = _encode_variable(interaction, interaction.is_continuous)
        effects = _multiply_columns(effects, modifiers) | tested | effects | modifiers
        term, tested = f"{term} × {interaction.column}", _multiply_columns(tested, modifiers)
        cells.append(interaction.codes)
    columns = tested | effects
    for covariate in sample.covariates:
        columns |= _encode_covariate(covariate)

    _, originals, acquisitions = np.unique(
        sample.acquisitions, return_index=True, return_inverse=True
    )
    people = sample.people[originals][acquisitions]  # a duplicate is its original's person
    _, first_scans, rows = np.unique(
        [people, *cells], return_index=True, return_inverse=True, axis=1
    )
    rows = first_scans.argsort().argsort()[rows]  # in the order of the scans
    units = sample.units[np.sort(first_scans)]
    variance: Literal["pooled", "clustered", "unequal"] = "pooled"
    if sample.n_units < len(units):
        variance = "clustered"
    elif np.ptp(np.bincount(rows[originals])):  # means of more scans are less variable
        variance = "unequal"
    return Design(
        term=term,
        names=list(columns),
        matrix=_average_rows(np.column_stack(list(columns.values())), rows),
        n_tested=len(tested),
        n_effects=len(tested) + len(effects),
        rows=rows,
        units=units,
        variance=variance,
        n_people=len(np.unique(people)),
    )


def _average_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return values if rows.max() + 1 == len(rows) else compute_group_means(values, rows)[0]


def _encode_variable(variable: Variable, is_numeric: bool, reference: int | None = None) -> Columns:
    """Return the values, or an indicator of each level but `reference` (by default the last)."""
    if is_numeric and variable.values is not None:
        return {variable.column: variable.values}
    codes = np.unique(variable.codes)
    names = [*variable.names, "missing"]
    return {
        f"{variable.column}: {names[code]}": (variable.codes == code).astype(float)
        for code in codes[codes != (codes[-1] if reference is None else reference)]
    }


def _encode_covariate(covariate: Variable) -> Columns:
    if covariate.values is None:
        return _encode_variable(covariate, is_numeric=False)
    return {covariate.column: covariate.to_matrix()[:, 0]}


def _multiply_columns(first: Columns, second: Columns) -> Columns:
    return {f"{a} × {b}": first[a] * second[b] for a, b in product(first, second)}


def _check_cells(label: Variable, interaction: Variable) -> None:
    """Raise InputError unless each level of one variable has the values that the product needs."""
    for factor, other in (label, interaction), (interaction, label):
        if factor.is_continuous:
            continue
        for code in np.unique(factor.codes):
            present = np.unique(other.codes[factor.codes == code])
            level = f"{factor.column} = {factor.names[code]}"
            if other.is_continuous and len(present) < 2:
                problem = f"{other.column} does not vary where {level}"
            elif not other.is_continuous and len(empty := np.setdiff1d(other.codes, present)):
                problem = f"no scan has {level} and {other.column} = {other.names[empty[0]]}"
            else:
                continue
            raise InputError(
                t"{label.column} × {interaction.column} cannot be estimated: {problem}. Filter out "
                t"that level, or choose another {Keyword('interaction')}."
            )


def _find_redundant_covariates(sample: Sample) -> list[str]:
    """List the covariates that add no dimension to those before them."""
    blocks = [covariate.to_matrix() for covariate in sample.covariates]
    ranks = [1] + [
        compute_nuisance_basis(len(sample.scans), np.hstack(blocks[: index + 1])).shape[1]
        for index in range(len(blocks))
    ]
    return [sample.covariate_names[index] for index in np.flatnonzero(np.diff(ranks) == 0)]


def _find_collinear_covariates(
    sample: Sample, interaction: Variable | None, pair: tuple[int, int] | None, df_label: int
) -> list[str]:
    """Return a minimal set of covariates that reduces the tested term to `df_label` dimensions."""
    required = sample.covariates
    for covariate in sample.covariates:
        others = tuple(other for other in required if other is not covariate)
        design = build_design(replace(sample, covariates=others), interaction, pair)
        if design.build_model().df_label == df_label:
            required = others
    names = [covariate.column for covariate in required]
    return names or ["the main effects"]


def _get_unit_noun(sample: Sample) -> str:
    return "family" if sample.family else "person"


def _describe_model(
    sample: Sample, design: Design, fit: ModelFit, interaction: Variable | None
) -> str:
    terms = ["both main effects"] if interaction else []
    terms += sample.covariate_names
    text = (
        f"The effect of {design.term} on each feature was tested by "
        f"{'an F' if fit.t is None else 'a t'} test in a linear model with "
        f"{format_list(terms, max_items=20) or 'no covariates'}"
    )
    if len(design.matrix) < len(sample.scans):
        text += f", after averaging each person's scans at each value of {design.term}"
    text += "." + VARIANCE_DESCRIPTIONS[design.variance].format(unit=_get_unit_noun(sample))
    if design.variance != "pooled" and fit.df_label > 1:
        text += " F had the Greenhouse-Geisser correction."
    return text
