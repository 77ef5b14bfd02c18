"""The engines that R provides. R sees only names that are made up here."""

import numpy as np
import pandas as pd

from mdplm.comparison.classical.arrays import Arrays, Estimates
from mdplm.comparison.classical.linear import LinearModel
from mdplm.families import Family
from mdplm.r import models, session


def _formula_and_table(arrays: Arrays, family: str) -> tuple[str, pd.DataFrame]:
    rows = arrays.rows
    columns = {
        "y": rows.response.y,
        "failures": rows.response.trials - rows.response.y,
        "shift": arrays.offset,
    }

    def added(prefix: str, matrix: np.ndarray) -> str:
        named = {f"{prefix}_{j}": column for j, column in enumerate(matrix.T)}
        columns.update(named)
        return " + ".join(["0", *named])

    terms = [added("x", rows.x), "offset(shift)"]
    for k, block in enumerate(arrays.blocks):
        columns[f"g{k}"] = block.group
        terms.append(f"({added(f'z{k}', block.z)} | g{k})")
    response = "cbind(y, failures)" if family == "binomial" else "y"
    return f"{response} ~ {' + '.join(terms)}", pd.DataFrame(columns)


def _fit(arrays: Arrays, law: Family) -> Estimates:
    family = law.name
    name = "glm" if not arrays.blocks else "lmer" if family == "gaussian" else "glmer"
    fit = models.RModel(name, *_formula_and_table(arrays, family), family, {})
    groups = [f"g{k}" for k in range(len(arrays.blocks))]
    covariances = [fit.covariances[group].to_numpy() for group in groups]
    if groups and family == "gamma":
        # VarCorr is then relative to the dispersion, and on no scale matches the fitted effects.
        moments = session.to_python(session.call("effect_moments", fit.r_object))
        covariances = [
            moments[g].reshape(c.shape) for g, c in zip(groups, covariances, strict=True)
        ]
    names = [f"x_{j}" for j in range(arrays.rows.x.shape[1])]
    return Estimates(
        fit.params.reindex(names).fillna(0).to_numpy(),  # R may find more columns redundant
        fit.precision,
        fit.aic,
        fit.converged,
        [fit.random_effects[group].to_numpy() for group in groups],
        covariances,
        fit.messages,
    )


def _survreg(arrays: Arrays, family: Family) -> Estimates:
    response = arrays.rows.response
    sides = 0 * response.y if response.censored is None else response.censored
    columns = (response.y, sides, arrays.offset, arrays.rows.x.ravel("F"))
    facts, notes = models.attempt("fit_survreg", *columns, family.name)
    coefficients, (scale,), (aic,) = session.to_python(facts)
    return Estimates(coefficients, scale**-2, aic, not notes, notes=notes)


def _prepare(arrays: Arrays) -> None:
    session.require_package("lme4" if arrays.blocks else "stats")


MODELS = {
    "survreg": LinearModel(
        _survreg,
        ("gaussian", "lognormal"),
        lambda _: session.require_package("survival"),
        takes_censored=True,
    ),
    "r_glm": LinearModel(_fit, models.FAMILIES, _prepare),
    "lmer": LinearModel(_fit, ("gaussian",), _prepare, is_mixed=True),
    "glmer": LinearModel(_fit, models.FAMILIES, _prepare, is_mixed=True),
}
