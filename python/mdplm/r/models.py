"""R's glm, lmer and glmer on any table. The formula is R's own, and R evaluates it."""

from typing import Any

import pandas as pd

from mdplm.data.tables import Table, as_table
from mdplm.errors import one_of
from mdplm.r import parts, session

FAMILIES = ("gaussian", "binomial", "poisson", "negative_binomial", "gamma")


def attempt(function: str, *arguments: Any) -> tuple[Any, list[str]]:
    value, errors, notes = session.call(function, *arguments)
    if len(errors):
        raise ValueError(f"R says: {errors[0]}")
    return value, list(notes)


class RModel:
    """A model fitted by R.

    Attributes
    ----------
    params, bse : pandas.Series
        The fixed effects and their standard errors.
    aic : float
        From maximum likelihood, also for a fit by REML, so that it compares across models.
    reml_criterion : float
        NaN unless the fit is by REML.
    precision : float
        The reciprocal of the residual variance or the dispersion, or the negative binomial's size.
    random_effects, covariances : dict of pandas.DataFrame
        lme4's ``ranef`` and ``VarCorr``, by grouping factor.
    converged : bool
    messages : list of str
        R's warnings and messages during the fit.
    r_object
        The fit itself, for other R functions.
    """

    def __init__(
        self, name: str, formula: str, data: Table, family: str, options: dict[str, float | str]
    ) -> None:
        one_of("family", family, FAMILIES)
        if not isinstance(formula, str):
            raise TypeError(f"formula must be a string such as 'y ~ x', not {formula!r}")
        if name != "glm":
            session.require_package("lme4")
        table = parts.table_parts(as_table(data, "data").reset_index(drop=True))
        model, self.messages = attempt("fit_model", name, formula, table, family, options)
        facts = session.to_python(attempt("read_model", model, family)[0])
        self.r_object = session.wrapped(model)
        coefficients = parts.table_from(facts["coefficients"])
        self.params, self.bse = coefficients["estimate"], coefficients["error"]
        self.aic, self.reml_criterion, self.precision = (
            float(facts[key][0]) for key in ("aic", "reml_criterion", "precision")
        )
        self.converged = bool(facts["converged"][0])
        self.random_effects, self.covariances = (
            {group: parts.table_from(item) for group, item in dict(facts[key]).items()}
            for key in ("random_effects", "covariances")
        )

    def predict(self, data: Table) -> pd.Series:
        """The mean response of each row. A new group's random effects are zero."""
        table = as_table(data, "data")
        rows = parts.table_parts(table.reset_index(drop=True))
        means = attempt("predict_model", self.r_object, rows)[0]
        return pd.Series(session.to_python(means), table.index)

    def summary(self) -> str:
        """R's summary, as text."""
        return "\n".join(attempt("model_summary", self.r_object)[0])


def glm(formula: str, data: Table, family: str = "gaussian", **options: float | str) -> RModel:
    """Fit R's ``glm``.

    Parameters
    ----------
    formula
        In R's syntax.
    data
        Any table.
    family
        "gaussian", "binomial", "poisson", "negative_binomial" (through ``MASS::glm.nb``) or
        "gamma", which has a log link.
    **options
        Numbers, booleans or strings for the R function.
    """
    return RModel("glm", formula, data, family, options)


def lmer(formula: str, data: Table, **options: float | str) -> RModel:
    """Fit lme4's ``lmer``, by REML unless ``REML=False``. The arguments are as for ``glm``."""
    return RModel("lmer", formula, data, "gaussian", options)


def glmer(formula: str, data: Table, family: str, **options: float | str) -> RModel:
    """Fit lme4's ``glmer``. The arguments are as for ``glm``."""
    return RModel("glmer", formula, data, family, options)
