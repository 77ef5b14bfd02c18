"""How predictions respond to each variable. Nothing here depends on cluster labels."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from mdplm.data.covariates import regressor_names
from mdplm.data.rows import Rows
from mdplm.data.scales import Scale, gross_values
from mdplm.data.variables import Variable
from mdplm.layers.fit import Fit
from mdplm.running import Runner

MOST_ROWS = 500
_STEP = 0.05  # of a standard deviation, on either side


def _changes(
    variable: Variable, values: np.ndarray
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """A name, and each row's value before and after."""
    if variable.kind == "categorical":
        for number, name in enumerate(regressor_names(variable, has_reference=True), start=1):
            yield name, np.zeros_like(values), np.full_like(values, number)
    elif variable.kind == "count":
        yield variable.name, values, values + 1
    else:
        scale = Scale.fit(values, ~gross_values(values))
        step = _STEP * scale.spread * (not scale.is_constant)
        # Staying inside the observed range keeps transforms such as log defined.
        yield (
            variable.name,
            np.maximum(values - step, values.min()),
            np.minimum(values + step, values.max()),
        )


def marginal_effects(fit: Fit, rows: Rows, tails: list[float]) -> pd.DataFrame:
    family, rows = fit.stack.family, rows.thinned(MOST_ROWS)
    effects: dict[str, np.ndarray] = {}
    for j, variable in enumerate(fit.schema.covariates.variables):
        present = rows.take(~np.isnan(rows.x[:, j]))
        for name, before, after in _changes(variable, present.x[:, j]) if len(present) else ():
            low, high = Runner(1).map(
                [
                    partial(fit.stack.mean_draws, fit.with_values(present, j, v))
                    for v in (before, after)
                ]
            )
            change = family.difference(
                family.report(high, present.response.trials),
                family.report(low, present.response.trials),
            )
            step = np.ones(len(present)) if variable.kind == "categorical" else after - before
            slopes = np.einsum("dr...,r->d...", change, 1 / np.where(step > 0, step, np.inf)) / len(
                present
            )
            if slopes.ndim == 1:
                effects[name] = slopes
            else:
                effects |= {
                    f"{level}: {name}": slopes[:, c]
                    for c, level in enumerate(family.response.levels)
                }
    summaries = [
        [draws.mean(), draws.std(), *np.quantile(draws, tails)] for draws in effects.values()
    ]
    return pd.DataFrame(
        summaries, pd.Index(list(effects), name="term"), ["estimate", "sd", "lower", "upper"]
    )


def variable_importance(fit: Fit, rows: Rows) -> pd.DataFrame:
    family, rows = fit.stack.family, rows.thinned(2 * MOST_ROWS)

    def predict(some: Rows) -> np.ndarray:
        return family.report(fit.by_pieces(fit.stack.mean, some), some.response.trials)

    base, order = predict(rows), np.random.default_rng(0).permutation(len(rows))
    total = np.linalg.norm(family.difference(base, base[order])) or np.inf
    locating = {feature.source for feature in fit.layer.layout.features if feature.locates}
    records = {}
    for j, variable in enumerate(fit.schema.covariates.variables):
        change = family.difference(predict(fit.with_values(rows, j, rows.x[order, j])), base)
        records[variable.name] = ((np.linalg.norm(change) / total) ** 2, j in locating)
    table = pd.DataFrame(
        list(records.values()),
        pd.Index(list(records), name="variable"),
        ["importance", "locates_clusters"],
    )
    return table.sort_values("importance", ascending=False, kind="stable")
