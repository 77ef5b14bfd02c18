"""How the mean responds to each variable. Every effect is an average of draws of the mean."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from mdplm.data.covariates import regressor_names
from mdplm.data.rows import Rows
from mdplm.data.scales import Scale, gross_values
from mdplm.layers.fit import Fit
from mdplm.mixture.layout import is_by_group
from mdplm.running import Runner

_MOST_SHUFFLED, _GRID_POINTS = 1000, 25
_STEP = 0.05  # of a standard deviation, on either side


def _averages(
    fit: Fit, draws_at: Callable[[np.ndarray], np.ndarray], positions: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Draws by subgroups, over the rows at ``positions``. A subgroup with none of them gets NaN."""

    def sums(piece: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        present, firsts = np.unique(codes[piece], return_index=True)
        return present, np.add.reduceat(draws_at(piece).swapaxes(0, 1), firsts)

    positions = positions[np.argsort(codes[positions], kind="stable")]
    pieces = np.array_split(positions, len(positions) // fit.stack.rows_for_draws + 1)
    parts = Runner(fit.n_jobs).map((partial(sums, piece) for piece in pieces), in_process=True)
    counts = np.bincount(codes[positions], minlength=codes.max() + 1)
    totals = np.zeros((len(counts), *parts[0][1].shape[1:]))
    for present, part in parts:
        totals[present] += part
    return (totals.T / np.where(counts > 0, counts, np.nan)).T.swapaxes(0, 1)


def _subgroups(by: pd.Series | None, n_rows: int) -> tuple[np.ndarray, pd.Index]:
    if n_rows == 0:
        raise ValueError("the data have no rows to average over")
    if by is None:
        return np.zeros(n_rows, dtype=int), pd.RangeIndex(1)
    codes, values = pd.factorize(by, sort=True, use_na_sentinel=False)
    return codes, values.rename("by" if by.name is None else by.name)


def _for_new_groups(fit: Fit, rows: Rows, codes: np.ndarray) -> Rows:
    """An average over several groups is one for all such groups, as lme4's fixed effects are.

    Only a group that has a subgroup to itself keeps its own effects.
    """
    if not fit.stack.layers[0].layout.factors or rows.levels is None:
        return rows
    is_own = rows.group is not None and is_by_group(rows.group, codes).all()
    levels = np.where(is_by_group(rows.levels, codes), rows.levels, -1)
    return replace(rows, levels=levels, group=rows.group if is_own else None)


def _table(fit: Fit, draws: np.ndarray, index: pd.Index, tails: list[float]) -> pd.DataFrame:
    """``draws`` is draws by the index, and by any classes."""
    if draws.ndim == 3:
        classes = fit.stack.family.response.levels
        index = pd.MultiIndex.from_product([index, classes], names=[index.name, "class"])
    draws = draws.reshape(len(draws), -1)
    summaries = [draws.mean(axis=0), draws.std(axis=0), *np.quantile(draws, tails, axis=0)]
    return pd.DataFrame(np.transpose(summaries), index, ["estimate", "sd", "lower", "upper"])


def _differences(fit: Fit, first: Rows, second: Rows) -> np.ndarray:
    return fit.stack.family.difference(*map(fit.stack.mean_draws, (first, second)))


def contrast(
    fit: Fit, a: Rows, b: Rows, by: pd.Series | None, is_ratio: bool, tails: list[float]
) -> pd.DataFrame:
    (codes, index), everything = _subgroups(by, len(a)), np.arange(len(a))
    a, b = _for_new_groups(fit, a, codes), _for_new_groups(fit, b, codes)
    if not is_ratio:
        draws = _averages(fit, lambda p: _differences(fit, a.take(p), b.take(p)), everything, codes)
        return _table(fit, draws, index, tails)
    above = _averages(fit, lambda p: fit.stack.mean_draws(a.take(p)), everything, codes)
    below = _averages(fit, lambda p: fit.stack.mean_draws(b.take(p)), everything, codes)
    ratio = above.mean(axis=0) / below.mean(axis=0)
    return _table(fit, above / below, index, tails).assign(estimate=ratio.ravel())


def _known_values(fit: Fit, rows: Rows, j: int) -> np.ndarray:
    """The training values of a variable or, without them, what the layer kept and those given."""
    kept = [
        feature.points for feature in fit.stack.layers[0].layout.features if feature.source == j
    ]
    values = fit.training.rows.x[:, j] if fit.training else np.concatenate([*kept, rows.x[:, j]])
    return values[~np.isnan(values)]


def _changes(fit: Fit, rows: Rows, j: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """A name, and each row's value before and after."""
    variable, values = fit.schema.covariates.variables[j], rows.x[:, j]
    known, ones = _known_values(fit, rows, j), np.ones(len(rows))
    if variable.kind == "categorical":
        for number, name in enumerate(regressor_names(variable, has_reference=True), start=1):
            yield name, 0 * ones, number * ones
    elif len(np.unique(known)) <= 2:  # the data say nothing of what lies between
        yield variable.name, known.min() * ones, known.max() * ones
    elif variable.kind == "count":
        yield variable.name, values, values + 1
    else:
        usual = ~gross_values(known)
        step = _STEP / Scale.fit(known, usual).symmetrized(known[usual]).derivative(values)
        # No step leads further out of the known range, so transforms such as log stay defined.
        low, high = np.minimum(values, known.min()), np.maximum(values, known.max())
        yield variable.name, np.maximum(values - step, low), np.minimum(values + step, high)


def _slopes(
    fit: Fit, rows: Rows, j: int, before: np.ndarray, after: np.ndarray, piece: np.ndarray
) -> np.ndarray:
    before, after, some = before[piece], after[piece], rows.take(piece)
    change = _differences(fit, fit.with_values(some, j, after), fit.with_values(some, j, before))
    if fit.schema.covariates.variables[j].kind == "categorical":
        return change
    return np.einsum("dr...,r->dr...", change, 1 / (after - before))


def marginal_effects(
    fit: Fit, rows: Rows, by: pd.Series | None, tails: list[float]
) -> pd.DataFrame:
    codes, subgroups = _subgroups(by, len(rows))
    rows = _for_new_groups(fit, rows, codes)
    effects: dict[str, np.ndarray] = {}
    for j in range(fit.schema.covariates.n_variables):
        for name, before, after in _changes(fit, rows, j):
            slopes = partial(_slopes, fit, rows, j, before, after)
            draws = _averages(fit, slopes, np.flatnonzero(after > before), codes)
            if draws.ndim == 2:
                effects[name] = draws
            else:
                classes = enumerate(fit.stack.family.response.levels)
                effects |= {f"{level}: {name}": draws[..., c] for c, level in classes}
    index = pd.Index(list(effects), name="term")
    if by is not None:
        index = pd.MultiIndex.from_product([subgroups, index])
    draws = np.stack(list(effects.values()), axis=-1) if effects else np.zeros((1, 0))
    return _table(fit, draws.reshape(len(draws), len(index)), index, tails)


def partial_dependence(fit: Fit, rows: Rows, j: int, tails: list[float]) -> pd.DataFrame:
    variable, family = fit.schema.covariates.variables[j], fit.stack.family
    known, codes = _known_values(fit, rows, j), _subgroups(None, len(rows))[0]
    rows = _for_new_groups(fit, rows, codes)
    grid = np.arange(len(variable.levels), dtype=float) if variable.levels else np.unique(known)
    if len(grid) > _GRID_POINTS and not variable.levels:
        grid = np.linspace(grid[0], grid[-1], _GRID_POINTS)
        grid = grid.round() if variable.kind == "count" else grid

    def means(value: float, piece: np.ndarray) -> np.ndarray:
        some = fit.with_values(rows.take(piece), j, value)
        draws = fit.stack.predict(some).mean_draws()
        return draws if family.name == "von_mises" else family.report(draws, some.response.trials)

    everything = np.arange(len(rows))
    draws = np.hstack([_averages(fit, partial(means, v), everything, codes) for v in grid])
    if family.name == "von_mises":  # angles are averaged as vectors
        centre = family.report(draws.mean(axis=0), np.ones(1))
        draws = centre + family.difference(family.report(draws, np.ones(1)), centre)
    return _table(fit, draws, pd.Index(list(variable.decode(grid)), name=variable.name), tails)


def variable_importance(fit: Fit, rows: Rows) -> pd.DataFrame:
    family, rows = fit.stack.family, rows.thinned(_MOST_SHUFFLED)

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
