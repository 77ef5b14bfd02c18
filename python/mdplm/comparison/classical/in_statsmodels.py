"""The engines that statsmodels provides."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from mdplm.comparison.classical.arrays import Arrays, Estimates
from mdplm.comparison.classical.linear import LinearModel
from mdplm.data.rows import Rows
from mdplm.errors import optional_import
from mdplm.families import Family, Normal

_SEARCH = {"maxiter": 1000, "disp": False}


def _statsmodels(_: Arrays | None = None) -> ModuleType:
    return optional_import("statsmodels.api", "Classical models need", "statsmodels")


def _aic(log_likelihood: float, n_parameters: int) -> float:
    """statsmodels' own count of parameters leaves some out, and assumes an intercept."""
    return 2 * (n_parameters - log_likelihood)


def _with_y(rows: Rows, y: np.ndarray) -> Rows:
    return replace(rows, response=replace(rows.response, y=y))


def _least_squares(rows: Rows) -> Estimates:
    fit = _statsmodels().OLS(rows.response.y - rows.response.offset[:, 0], rows.x).fit()
    return Estimates(fit.params, 1 / fit.scale, _aic(fit.llf, fit.params.size + 1), True)


def _lognormal(rows: Rows) -> Estimates:
    logs = np.log(rows.response.y)
    estimates = _least_squares(_with_y(rows, logs))
    return replace(estimates, aic=estimates.aic + 2 * logs.sum())


def _student_start(rows: Rows) -> Estimates:
    estimates = _least_squares(rows)
    return replace(estimates, precision=np.array([1.5 * estimates.precision, 4]))


def _from_fit(fit: Any, coefficients: np.ndarray, precision: float | np.ndarray) -> Estimates:
    aic = _aic(fit.llf, fit.params.size)
    return Estimates(coefficients, precision, aic, fit.mle_retvals["converged"])


def _multinomial(rows: Rows) -> Estimates:
    model = _statsmodels().MNLogit(rows.response.y, rows.x)
    fit = model.fit(method="lbfgs", maxiter=1000, pgtol=1e-8, factr=1e3, disp=False)
    return _from_fit(fit, np.insert(fit.params, 0, 0, axis=1), 1.0)


def _ordinal(rows: Rows) -> Estimates:
    """The family has an intercept in place of the middle threshold."""
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    varies, offset = np.ptp(rows.x, axis=0) > 0, rows.response.offset[:, 0]
    if varies.all():
        raise ValueError("an ordered logit needs an intercept")
    x = rows.x[:, varies] if varies.any() else None
    model = OrderedModel(rows.response.y, x, offset=offset, distr="logit")
    fit = model.fit(method="bfgs", **_SEARCH)
    cuts = model.transform_threshold_params(fit.params)[1:-1]
    coefficients = np.full(len(varies), -cuts[(len(cuts) + 1) // 2 - 1])
    coefficients[varies] = fit.params[: varies.sum()]
    return _from_fit(fit, coefficients, np.diff(cuts).squeeze() if len(cuts) > 1 else 1.0)


def _beta(rows: Rows) -> Estimates:
    from statsmodels.othermod.betareg import BetaModel

    fit = BetaModel(rows.response.y, rows.x).fit(**_SEARCH)
    return _from_fit(fit, fit.params[:-1], np.exp(fit.params[-1]))


def _negative_binomial(rows: Rows) -> Estimates:
    offset = rows.response.offset[:, 0]
    fit = _statsmodels().NegativeBinomial(rows.response.y, rows.x, offset=offset).fit(**_SEARCH)
    return _from_fit(fit, fit.params[:-1], 1 / fit.params[-1])


def _exponential_family(family: str, rows: Rows) -> Estimates:
    sm, response = _statsmodels(), rows.response
    y, law, kept = response.y, sm.families.Poisson(), response.trials > 0
    if family == "binomial":
        y, law = np.column_stack([y, response.trials - y]), sm.families.Binomial()
    elif family == "gamma":
        law = sm.families.Gamma(sm.families.links.Log())
    fit = sm.GLM(y[kept], rows.x[kept], law, offset=response.offset[kept, 0]).fit()
    aic = _aic(fit.llf, fit.params.size)
    if family == "gamma":  # R takes the mean deviance as the dispersion here
        aic = _aic(law.loglike(y, fit.mu, scale=fit.deviance / len(y)), fit.params.size + 1)
    return Estimates(fit.params, 1 / fit.scale, aic, fit.converged)


def _hurdle(family: str, rows: Rows) -> Estimates:
    """Its two parts share no parameter, so each is fitted alone."""
    is_zero = rows.response.y == 0
    own = _ENGINES[family](rows.take(~is_zero))
    zero = _ENGINES["binomial"](_with_y(rows, 1.0 * is_zero).with_offset(0 * rows.response.offset))
    coefficients = np.column_stack([own.coefficients, zero.coefficients])
    return Estimates(
        coefficients, own.precision, own.aic + zero.aic, own.converged and zero.converged
    )


def _zero_inflated(rows: Rows) -> Estimates:
    offset = rows.response.offset[:, 0]
    model = _statsmodels().ZeroInflatedPoisson(rows.response.y, rows.x, rows.x, offset=offset)
    fit = model.fit(**_SEARCH)
    zero, own = np.split(fit.params, 2)
    return _from_fit(fit, np.column_stack([own, zero]), 1.0)


# These only get a start from their engines. statsmodels' own zero-inflated negative binomial often
# stops short of the maximum.
_STARTED = ("student", "zero_inflated_negative_binomial")
# Each takes every row as exact.
_ENGINES: dict[str, Callable[[Rows], Estimates]] = {
    "gaussian": _least_squares,
    "student": _student_start,
    "lognormal": _lognormal,
    "beta": _beta,
    "multinomial": _multinomial,
    "ordinal": _ordinal,
    "negative_binomial": _negative_binomial,
    **{name: partial(_exponential_family, name) for name in ("binomial", "poisson", "gamma")},
    **{f"hurdle_{name}": partial(_hurdle, name) for name in ("gamma", "lognormal")},
    "zero_inflated_poisson": _zero_inflated,
    "zero_inflated_negative_binomial": _zero_inflated,
}


def _by_likelihood(family: Family, rows: Rows, start: Estimates) -> Estimates:
    """For what no class of statsmodels fits, such as censoring or a beta's offset."""
    from statsmodels.base.model import GenericLikelihoodModel

    count = start.coefficients.size
    unit = np.ravel(start.precision)[0] ** -0.5 if isinstance(family, Normal) else 1.0

    def moved(steps: np.ndarray) -> Estimates:
        coefficients = start.coefficients + unit * steps[:count].reshape(start.coefficients.shape)
        factors = np.exp(steps[count:]).squeeze() if family.n_shapes else 1.0
        return replace(start, coefficients=coefficients, precision=start.precision * factors)

    def log_likelihood(steps: np.ndarray) -> float:
        estimates = moved(steps)
        terms = estimates.terms(estimates.predictors(rows), rows.response.trials)
        return float(family.log_likelihood(rows.response, terms).sum())

    steps = np.zeros(count + family.n_shapes)
    model = GenericLikelihoodModel(rows.response.y, rows.x, log_likelihood)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "df_")  # it expects one parameter for each column
        fit = model.fit(steps, method="bfgs", skip_hessian=True, **_SEARCH)
    best = moved(fit.params)
    return _from_fit(fit, best.coefficients, best.precision)


def _glm(arrays: Arrays, family: Family) -> Estimates:
    response = arrays.rows.response
    estimates = _ENGINES[family.name](arrays.rows)
    is_start = family.name in _STARTED or (family.name == "beta" and response.offset.any())
    if is_start or response.censored is not None:
        return _by_likelihood(family, arrays.rows, estimates)
    return estimates


def _prepare_mixed(arrays: Arrays) -> None:
    _statsmodels()
    if len(arrays.blocks) > 1:
        raise ValueError("it takes one random term with a single bar; 'lmer' takes any")


def _mixed(arrays: Arrays, family: Family) -> Estimates:
    (block,), y = arrays.blocks, arrays.rows.response.y - arrays.offset
    model = _statsmodels().MixedLM(y, arrays.rows.x, block.group, block.z)
    with warnings.catch_warnings():
        # It warns of retries that then succeed, and of any variance below 0.01 in the data's units.
        warnings.simplefilter("ignore")
        fit = model.fit()
        by_likelihood = model.fit(fit.params_object, reml=False)
    effects = np.array([effect for _, effect in sorted(fit.random_effects.items())])
    return Estimates(
        fit.fe_params,
        1 / fit.scale,
        by_likelihood.aic,
        fit.converged,
        [effects],
        [np.asarray(fit.cov_re)],
    )


MODELS = {
    "ols": LinearModel(_glm, ("gaussian",), _statsmodels),
    "logit": LinearModel(_glm, ("binomial", "multinomial", "ordinal"), _statsmodels),
    "glm": LinearModel(_glm, tuple(_ENGINES), _statsmodels, takes_censored=True),
    "mixedlm": LinearModel(_mixed, ("gaussian",), _prepare_mixed, is_mixed=True),
}
