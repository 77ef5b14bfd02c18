"""The engines that statsmodels provides."""

import warnings
from types import ModuleType

import numpy as np

from mdplm.comparison.classical.arrays import Arrays, Estimates
from mdplm.comparison.classical.linear import LinearModel
from mdplm.errors import optional_import
from mdplm.families import FAMILIES


def _statsmodels(_: Arrays | None = None) -> ModuleType:
    return optional_import("statsmodels.api", "Classical models need", "statsmodels")


def _aic(log_likelihood: float, n_parameters: int) -> float:
    """statsmodels' own count of parameters leaves some out, and assumes an intercept."""
    return 2 * (n_parameters - log_likelihood)


def _least_squares(arrays: Arrays) -> Estimates:
    fit = _statsmodels().OLS(arrays.rows.response.y - arrays.offset, arrays.rows.x).fit()
    return Estimates(fit.params, 1 / fit.scale, _aic(fit.llf, fit.params.size + 1), True)


def _multinomial(arrays: Arrays) -> Estimates:
    model = _statsmodels().MNLogit(arrays.rows.response.y, arrays.rows.x)
    fit = model.fit(method="lbfgs", maxiter=1000, pgtol=1e-8, factr=1e3, disp=False)
    coefficients = np.insert(fit.params, 0, 0, axis=1)
    return Estimates(
        coefficients, 1.0, _aic(fit.llf, fit.params.size), fit.mle_retvals["converged"]
    )


def _negative_binomial(arrays: Arrays) -> Estimates:
    model = _statsmodels().NegativeBinomial(
        arrays.rows.response.y, arrays.rows.x, offset=arrays.offset
    )
    fit = model.fit(maxiter=1000, disp=False)
    aic = _aic(fit.llf, fit.params.size)
    return Estimates(fit.params[:-1], 1 / fit.params[-1], aic, fit.mle_retvals["converged"])


_OWN_CLASSES = {
    "gaussian": _least_squares,
    "multinomial": _multinomial,
    "negative_binomial": _negative_binomial,
}


def _glm(arrays: Arrays, family: str) -> Estimates:
    if family in _OWN_CLASSES:
        return _OWN_CLASSES[family](arrays)
    sm, rows = _statsmodels(), arrays.rows
    y, law = rows.response.y, sm.families.Poisson()
    kept = rows.response.trials > 0
    if family == "binomial":
        y, law = (
            np.column_stack([rows.response.y, rows.response.trials - rows.response.y]),
            sm.families.Binomial(),
        )
    elif family == "gamma":
        law = sm.families.Gamma(sm.families.links.Log())
    fit = sm.GLM(y[kept], rows.x[kept], law, offset=arrays.offset[kept]).fit()
    aic = _aic(fit.llf, fit.params.size)
    if family == "gamma":  # R takes the mean deviance as the dispersion here
        aic = _aic(law.loglike(y, fit.mu, scale=fit.deviance / len(y)), fit.params.size + 1)
    return Estimates(fit.params, 1 / fit.scale, aic, fit.converged)


def _prepare_mixed(arrays: Arrays) -> None:
    _statsmodels()
    if len(arrays.blocks) > 1:
        raise ValueError("it takes one random term with a single bar; 'lmer' takes any")


def _mixed(arrays: Arrays, family: str) -> Estimates:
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
    "logit": LinearModel(_glm, ("binomial", "multinomial"), _statsmodels),
    "glm": LinearModel(_glm, tuple(name for name in FAMILIES if name != "von_mises"), _statsmodels),
    "mixedlm": LinearModel(_mixed, ("gaussian",), _prepare_mixed, is_mixed=True),
}
