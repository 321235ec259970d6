"""The F test of one factor in a linear mixed model with nested random intercepts.

Variances are estimated by REML, and the denominator degrees of freedom are Satterthwaite's, as in
lmerTest. Nested intercepts whiten in closed form, so no scans x scans matrix is built.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fcdash.errors import InputError
from fcdash.methods.statistics.reliability import encode_combinations

DERIVATIVE_STEP = 1e-3  # in log standard deviations
MIN_SD_RATIO = 1e-3  # a random effect with a smaller SD, relative to the residual's, is dropped


@dataclass(frozen=True)
class FTest:
    f: float
    df1: int
    df2: float
    p: float


def fit_scanner_model(
    values: np.ndarray,
    scanner: np.ndarray,
    person: np.ndarray,
    session: np.ndarray | None = None,
) -> FTest:
    """Test a fixed scanner effect, with random intercepts for person and session within person.

    A random term that the design cannot estimate is dropped, so without repeated scans this is
    one-way ANOVA.

    Parameters
    ----------
    values : ndarray of shape (n_scans,)
    scanner, person, session : ndarray of shape (n_scans,)
        Integer codes. `session` is optional.

    Returns
    -------
    FTest

    Raises
    ------
    InputError
        If the scanner effect is not estimable.
    """
    from scipy.special import fdtrc

    scanner, person = encode_combinations(scanner), encode_combinations(person)
    n_scans, n_scanners = len(values), scanner.max() + 1
    if n_scanners < 2:
        raise InputError("All scans come from one scanner, so there are no scanners to compare.")
    if person.any() and encode_combinations(person, scanner).max() + 1 == n_scanners:
        raise InputError("Each scanner has only one person, so scanner and person are confounded.")
    within_sd = np.std(values - (np.bincount(scanner, values) / np.bincount(scanner))[scanner])
    if within_sd <= 1e-12 * np.abs(values).max():
        raise InputError("The scans' means do not vary within any scanner, so there is no test.")

    terms = [person] if session is None else [encode_combinations(person, session), person]
    terms_by_size = {term.max() + 1: term for term in terms}
    terms = [term for n_levels, term in terms_by_size.items() if 1 < n_levels < n_scans]
    design = np.column_stack([np.ones(n_scans), scanner[:, None] == np.arange(1, n_scanners)])
    # The degrees of freedom depend slightly on the contrasts; lmerTest's are sequential.
    basis, r_factor = np.linalg.qr(design)
    data = np.column_stack([basis * np.diag(r_factor), (values - values.mean()) / within_sd])
    terms, sd_ratios = _fit_reml(data, terms)
    f, df2 = _compute_satterthwaite_f(data, terms, sd_ratios)
    return FTest(f, int(n_scanners - 1), df2, float(fdtrc(n_scanners - 1, df2, f)))


def _factorise_whitened(
    data: np.ndarray, terms: Sequence[np.ndarray], sd_ratios: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the R factor of the whitened [design, values] and the REML log determinants.

    `terms` are ordered innermost first; `sd_ratios` are their SDs over the residual SD.
    """
    data, log_det = data.copy(), 0.0
    for term, sd_ratio in zip(terms, sd_ratios, strict=True):
        intercept = data[:, :1]  # whitened by the preceding terms
        cells = term[:, None] * data.shape[1] + np.arange(data.shape[1])
        sums = np.bincount(cells.ravel(), (intercept * data).ravel()).reshape(-1, data.shape[1])
        variance = 1 + sd_ratio**2 * sums[:, :1]
        data -= intercept * (sums * (1 - variance**-0.5) / sums[:, :1])[term]
        log_det += np.log(variance).sum()
    r_factor = np.asarray(np.linalg.qr(data, mode="r"))
    return r_factor, log_det + np.log(np.diag(r_factor)[:-1] ** 2).sum()


def _fit_reml(data: np.ndarray, terms: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the random terms with non-negligible variance, and their SD ratios."""
    from scipy.optimize import minimize

    def compute_criterion(asinh_ratios: np.ndarray) -> float:
        r_factor, log_det = _factorise_whitened(data, terms, np.sinh(asinh_ratios))
        return log_det + (len(data) - len(r_factor) + 1) * np.log(r_factor[-1, -1] ** 2)

    if not terms:
        return [], np.empty(0)
    start = min(np.array(list(product([0.2, 1, 3], repeat=len(terms)))), key=compute_criterion)
    optimum = minimize(
        compute_criterion,
        start,
        method="Nelder-Mead",
        bounds=[(-12, 12)] * len(terms),
        options={"xatol": 1e-6, "fatol": 1e-9},
    )
    sd_ratios = np.abs(np.sinh(optimum.x))
    indices = np.flatnonzero(sd_ratios > MIN_SD_RATIO)
    return [terms[index] for index in indices], sd_ratios[indices]


def _compute_satterthwaite_f(
    data: np.ndarray, terms: list[np.ndarray], sd_ratios: np.ndarray
) -> tuple[float, float]:
    """Return F for all coefficients but the intercept, and its denominator degrees of freedom."""
    residual_df = len(data) - data.shape[1] + 1

    # `log_sds` holds the log residual SD, then the log SD ratio of each term.
    def compute_deviance(log_sds: np.ndarray) -> float:
        r_factor, log_det = _factorise_whitened(data, terms, np.exp(log_sds[1:]))
        scaled_squares = r_factor[-1, -1] ** 2 * np.exp(-2 * log_sds[0])
        return log_det + 2 * residual_df * log_sds[0] + scaled_squares

    def compute_covariance(log_sds: np.ndarray) -> np.ndarray:
        inverse = np.linalg.inv(_factorise_whitened(data, terms, np.exp(log_sds[1:]))[0][:-1, :-1])
        return np.exp(2 * log_sds[0]) * (inverse @ inverse.T)[1:, 1:]

    r_factor = _factorise_whitened(data, terms, sd_ratios)[0]
    effects = np.linalg.solve(r_factor[:-1, :-1], r_factor[:-1, -1])[1:]
    log_sds = np.log([abs(r_factor[-1, -1]) / np.sqrt(residual_df), *sd_ratios])
    variances, contrasts = np.linalg.eigh(compute_covariance(log_sds))
    f = float(np.mean((effects @ contrasts) ** 2 / variances))
    if not terms:
        return f, float(residual_df)

    hessian = _compute_gradient(lambda point: _compute_gradient(compute_deviance, point), log_sds)
    jacobian = _compute_gradient(compute_covariance, log_sds)
    slopes = np.einsum("ic,vij,jc->cv", contrasts, jacobian, contrasts)
    inverse_hessian = np.linalg.pinv(hessian, rtol=1e-9, hermitian=True)
    contrast_dfs = variances**2 / np.einsum("cv,vw,cw->c", slopes, inverse_hessian, slopes)
    if np.ptp(contrast_dfs) < 1e-4 * contrast_dfs.max():
        return f, float(contrast_dfs.mean())
    if (contrast_dfs <= 2).any():
        return f, 2.0
    expectation = np.sum(contrast_dfs / (contrast_dfs - 2))
    return f, float(2 * expectation / (expectation - len(contrast_dfs)))


def _compute_gradient(
    function: Callable[[np.ndarray], np.ndarray | float], point: np.ndarray
) -> np.ndarray:
    """Differentiate by central differences."""
    steps = DERIVATIVE_STEP * np.eye(len(point))
    differences = [function(point + step) - function(point - step) for step in steps]
    return np.array(differences) / (2 * DERIVATIVE_STEP)
