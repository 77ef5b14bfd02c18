"""Plots of a regression's predictions."""

import numpy as np
import pandas as pd

from mdplm.data.response import Response
from mdplm.data.rows import Rows, spaced
from mdplm.errors import interval_tails, one_of
from mdplm.families import Family
from mdplm.layers.checks import ranks
from mdplm.layers.distribution import PredictiveDistribution
from mdplm.layers.fit import Fit
from mdplm.layers.stack import Prediction
from mdplm.plots.chart import Chart, numbered

_MOST_POINTS = 3000


def _is_classifier(family: Family, rows: Rows) -> bool:
    return family.has_classes or (family.name == "binomial" and (rows.response.trials == 1).all())


def _typical_rows(model: Fit, rows: Rows, count: int) -> Rows:
    """Copies of a row with each variable at its median, or its commonest level."""
    table = pd.DataFrame(rows.x)
    values = table.median().to_numpy(copy=True)
    for j, variable in enumerate(model.schema.covariates.variables):
        if variable.kind in ("categorical", "count"):
            values[j] = (
                table[j].mode()[0] if variable.kind == "categorical" else np.round(values[j])
            )
    offset = np.tile(np.median(rows.response.offset, axis=0), (count, 1))
    trials = np.full(count, np.round(np.median(rows.response.trials)))
    # No group is typical, so the curve is the population's.
    levels = None if rows.levels is None else np.full((count, rows.levels.shape[1]), -1)
    return Rows(
        np.tile(values, (count, 1)), Response(np.zeros(count), trials, offset), levels=levels
    )


def fit(model: Fit, x: str | None, level: float) -> Chart:
    variables, rows = model.schema.covariates.variables, model.kept_training().rows
    names = [variable.name for variable in variables]
    if not names:
        raise ValueError("plot_fit needs a covariate")
    j = names.index(one_of("x", x or names[0], names))
    variable, values = variables[j], rows.x[:, j]
    grid = np.linspace(np.nanmin(values), np.nanmax(values), 200)
    grid = np.unique(grid.round()) if variable.kind in ("categorical", "count") else grid
    along = model.with_values(_typical_rows(model, rows, len(grid)), j, grid)
    chart = curve(model, along, pd.Series(grid, name=variable.name), values, level)
    chart.xticks = numbered(variable.levels)
    return chart


def curve(model: Fit, along: Rows, grid: pd.Series, x: np.ndarray, level: float) -> Chart:
    """The predictions for rows that lie ``along`` a grid, over the training rows at ``x``."""
    family, training = model.stack.family, model.kept_training().rows.response
    distribution = PredictiveDistribution(model.stack, along, grid.index, model.n_jobs)
    mean = distribution.mean().to_numpy()
    lower, upper = model.stack.mean_band(along, interval_tails(level))
    chart = Chart(str(grid.name), model.schema.response if mean.ndim == 1 else "probability")
    if mean.ndim == 2:
        for c, name in enumerate(family.response.levels):
            chart.add("band", grid, lower[:, c], upper[:, c], colour=c, opacity=0.25)
            chart.add("line", grid, mean[:, c], colour=c, label=str(name))
        return chart
    # An angle's curves break where they wrap round.
    jumps = np.abs(np.diff(mean, prepend=mean[0])) > np.pi * family.unit
    gaps = np.where(jumps & (family.name == "von_mises"), np.nan, 0)
    if not _is_classifier(family, along):
        low, high = (end + gaps for end in distribution.interval(level))
        chart.add("band", grid, low, high, opacity=0.15, label=f"{level:.0%} of new rows")
    label = f"{level:.0%} band for the mean"
    chart.add("band", grid, lower + gaps, upper + gaps, opacity=0.35, label=label)
    y = family.observed(training) * along.response.trials[0] / np.maximum(training.trials, 1)
    shown = spaced(len(y), _MOST_POINTS)
    _add_responses(chart, x[shown], y[shown], training.take(shown), "grey")
    has_others = len(model.schema.covariates.variables) > 1
    return chart.add("line", grid, mean + gaps, label="mean" + ", others typical" * has_others)


def _add_responses(
    chart: Chart, x: np.ndarray, y: np.ndarray, response: Response, colour: int | str
) -> None:
    is_cut = np.zeros(len(y), dtype=bool) if response.censored is None else response.censored != 0
    chart.add("points", x[~is_cut], y[~is_cut], colour=colour, opacity=0.6)
    if is_cut.any():
        chart.add("rings", x[is_cut], y[is_cut], colour=colour, opacity=0.6, label="censored")


def density(model: Fit, rows: Rows, index: pd.Index, most: int) -> Chart:
    stack, chosen = model.stack, spaced(len(rows), most)
    distribution = PredictiveDistribution(stack, rows.take(chosen), index[chosen], model.n_jobs)
    chart = Chart(model.schema.response, "probability" if stack.family.is_discrete else "density")
    if model.stack.family.response.levels:
        values = np.array(model.stack.family.response.levels, dtype=object)
        grid = np.arange(len(values), dtype=float)
        chart.xticks = numbered(values)
    else:
        ends = distribution.quantile([0.002, 0.998]).to_numpy()
        grid = np.linspace(ends.min(), ends.max(), 400)
        values = grid = np.unique(grid.round()) if stack.family.is_discrete else grid
    densities = np.exp(distribution.logpdf(values[:, None]))
    for k, (label, heights) in enumerate(zip(distribution.index, densities.T, strict=True)):
        # A hurdle's zero has a probability, which stands apart from the density.
        is_mass = stack.family.is_discrete | (stack.family.has_zero_part & (grid == 0))
        joined = ~is_mass | stack.family.is_discrete
        chart.add("line", grid[joined], heights[joined], colour=k, label=f"row {label}")
        chart.add("points", grid[is_mass], heights[is_mass], colour=k, size=1.5)
    return chart


def observed(model: Fit, rows: Rows) -> Chart:
    rows, family, name = rows.thinned(_MOST_POINTS), model.stack.family, model.schema.response
    predicted = family.report(model.stack.mean(rows), rows.response.trials)
    if _is_classifier(family, rows):
        label = "predicted probability" + " of the observed class" * (predicted.ndim == 2)
        y, chart = rows.response.y, Chart(label, name)
        shares = predicted if predicted.ndim == 1 else predicted[np.arange(len(y)), y.astype(int)]
        chart.yticks = numbered(family.response.levels or [0, 1])
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(y))
        _add_responses(chart, shares, y + jitter, rows.response, 0)
        return chart
    chart, ends = Chart(f"predicted {name}", f"observed {name}"), [predicted.min(), predicted.max()]
    _add_responses(chart, predicted, family.observed(rows.response), rows.response, 0)
    return chart.guide(ends, ends)


def calibration(pieces: list[Prediction], label: str) -> Chart:
    family, (predicted, places) = pieces[0].family, ranks(pieces, 0)
    if all(_is_classifier(family, piece.given) for piece in pieces):
        chart = Chart("predicted probability", "observed frequency")
        classes = np.concatenate([family.observed(piece.given.response) for piece in pieces])
        pairs = pd.DataFrame({"stated": predicted.ravel(), "seen": classes.ravel()})
        bins = pairs.groupby(np.minimum(pairs["stated"] * 10 // 1, 9)).mean()
        stated, seen = bins["stated"].to_numpy(), bins["seen"].to_numpy()
    else:
        chart = Chart("level of the central interval", "share of rows covered")
        stated = np.arange(1, 20) / 20
        seen = np.mean(np.abs(places - 0.5) <= stated[:, None] / 2, axis=1)
    chart.guide([0, 1], [0, 1], "calibrated").add("line", stated, seen, label=label)
    return chart.add("points", stated, seen, size=2)
