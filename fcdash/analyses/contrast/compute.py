"""The test of a label on every feature, corrected for multiple comparisons."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from fcdash.analyses.contrast.inference import FamilywiseResult, control_familywise_error
from fcdash.analyses.contrast.model import ModelInput, build_model_input, fit_model
from fcdash.analyses.contrast.parameters import ContrastParameters, ModelParameters
from fcdash.analyses.edge_views import FeatureView, resolve_scan
from fcdash.analyses.group_effect import GroupEffect
from fcdash.errors import ParameterError, make_choice_error
from fcdash.methods.statistics.corrections import correct_fdr
from fcdash.methods.statistics.glm import ModelFit, compute_effect_sizes, compute_intervals
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

MAX_PAIRWISE_GROUPS = 8
DESCRIPTIVE_COLUMNS = "partial_eta_squared", "difference", "slope", "cohens_d", "partial_r"
PARAMETER_CORRECTIONS = {
    "fdr": ["fdr"],
    "threshold": ["nbs"],
    "alpha": ["max_t", "nbs", "tfnbs"],
    "permutations": ["max_t", "nbs", "tfnbs"],
}


@dataclass(frozen=True)
class ContrastResult:
    parameters: ContrastParameters
    input: ModelInput
    effect: GroupEffect
    familywise: FamilywiseResult | None
    is_significant: np.ndarray  # per feature
    ranking: np.ndarray  # the features of the selected network pair, or all, by descending F
    feature: int  # the index of the feature shown in detail
    scan: str
    notes: list[str]

    @property
    def is_slope(self) -> bool:
        """Whether the tested coefficient is per unit of a continuous variable."""
        return any(
            v.is_continuous for v in filter(None, [self.input.label, self.input.interaction])
        )

    @property
    def test(self) -> ModelFit | None:
        """The fit, unless its p values would be circular."""
        return None if self.input.circular_column else self.effect.contrast

    @cached_property
    def statistics(self) -> dict[str, np.ndarray]:
        """Each feature's test, estimate and effect size, by column name."""
        columns = self._compute_statistics()
        if self.input.circular_column:
            return {name: columns[name] for name in columns if name in DESCRIPTIVE_COLUMNS}
        return columns

    def _compute_statistics(self) -> dict[str, np.ndarray]:
        if (fit := self.effect.contrast) is None:
            names = "f", "p", "q", "partial_eta_squared"
            return dict.fromkeys(names, np.full(len(self.is_significant), np.nan))
        columns = {"f": fit.f, "p": fit.p, "q": fit.q, "partial_eta_squared": fit.effect}
        if self.familywise:
            columns["p_fwer"] = self.familywise.p
            if self.familywise.components is not None:
                columns["component"] = self.familywise.components
        if fit.t is None:
            return columns
        columns["t"] = fit.t
        estimate, size = ("slope", "partial_r") if self.is_slope else ("difference", "cohens_d")
        for name, rows in (
            (estimate, compute_intervals(fit)),
            (size, compute_effect_sizes(fit, self.is_slope)),
        ):
            columns |= dict(zip([name, f"{name}_low", f"{name}_high"], rows, strict=True))
        return columns

    @cached_property
    def adjusted_values(self) -> np.ndarray:
        """Each scan's value of `feature`, with the covariates held at their means."""
        design, features = self.effect.design, self.input.view.features
        values, covariates = features.values[:, self.feature], features.sample.covariate_matrix
        covariates = covariates - covariates.mean(axis=0)
        covariates /= np.abs(covariates).max(axis=0).clip(1e-300)
        rows = design.average_rows(np.column_stack([values, covariates]))
        predictors = np.hstack([design.matrix[:, : design.n_effects], rows[:, 1:]])
        weights = np.linalg.lstsq(predictors - predictors.mean(axis=0), rows[:, 0], rcond=1e-10)[0]
        return values - covariates @ weights[design.n_effects :]

    @cached_property
    def pairwise(self) -> pd.DataFrame:
        """One row per pair of groups and feature."""
        view = self.input.view
        return _test_pairs(view.study, self.parameters.select_fields(ModelParameters))

    @property
    def has_pairwise(self) -> bool:
        return 2 < len(self.input.groups) <= MAX_PAIRWISE_GROUPS and bool(self.test)


def compute_contrast(study: Study, parameters: ContrastParameters) -> ContrastResult:
    model_parameters = parameters.select_fields(ModelParameters)
    model_input = build_model_input(study, model_parameters)
    view, effect = model_input.view, fit_model(study, model_parameters)
    ranking = _select_pair(view, parameters.pair)
    scan, notes = resolve_scan(study, view.features.scans, parameters.one_scan)
    familywise, is_significant = None, np.zeros(len(view.names), bool)
    if fit := effect.contrast:
        ranking = ranking[np.argsort(-fit.f[ranking], kind="stable")]
    if fit and not model_input.circular_column:
        is_significant = fit.q <= parameters.fdr
        if parameters.correction != "fdr":
            familywise = control_familywise_error(view, fit, parameters)
            is_significant = familywise.p <= parameters.alpha
    notes += [
        f"{name} = {getattr(parameters, name):g} has no effect with the correction "
        f"{parameters.correction}."
        for name, corrections in PARAMETER_CORRECTIONS.items()
        if parameters.correction not in corrections
        and getattr(parameters, name) != ContrastParameters.model_fields[name].default
    ]
    return ContrastResult(
        parameters=parameters,
        input=model_input,
        effect=effect,
        familywise=familywise,
        is_significant=is_significant,
        ranking=ranking,
        feature=view.find_feature(parameters.edge, ranking[0]),
        scan=scan,
        notes=notes,
    )


def _select_pair(view: FeatureView, pair: str | None) -> np.ndarray:
    """Return the indices of the edges of the network `pair`; for None, of all features."""
    if pair is None:
        return np.arange(len(view.names))
    if not view.has_edges:
        raise ParameterError("pair", pair, f"it selects edges, and these are {view.noun}s.")
    present = np.unique(view.pair_codes[view.pair_codes >= 0])
    for code, (first, second) in zip(present, view.network_pairs[present], strict=True):
        if pair in (f"{first} ~ {second}", f"{second} ~ {first}"):
            return np.flatnonzero(view.pair_codes == code)
    raise make_choice_error("pair", pair, map(" ~ ".join, view.network_pairs[present]))


@cache_result("Comparing pairs of groups")
def _test_pairs(study: Study, parameters: ModelParameters) -> pd.DataFrame:
    """Test each pair of groups in the full model; one false discovery rate covers all tests."""
    model_input, tables = build_model_input(study, parameters), []
    names = model_input.label.names
    for first, second in combinations(model_input.groups, 2):
        if fit := model_input.fit_pair((first, second)).contrast:
            columns = {"group": names[first], "minus": names[second]} | _get_pair_columns(fit)
            tables.append(model_input.view.build_table(columns)[list(columns)])
    if not tables:
        return pd.DataFrame(columns=["group", "minus", "p", "q"])
    table = pd.concat(tables)
    return table.assign(q=correct_fdr(table["p"].to_numpy()))


def _get_pair_columns(fit: ModelFit) -> dict:
    if fit.t is None:
        return {"f": fit.f, "p": fit.p}
    estimate, low, high = compute_intervals(fit)
    return {
        "t": fit.t,
        "difference": estimate,
        "difference_low": low,
        "difference_high": high,
        "p": fit.p,
    }
