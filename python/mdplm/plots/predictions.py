"""Plots of a regression's predictions."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mdplm.data.response import Response
from mdplm.data.rows import Rows, spaced
from mdplm.errors import interval_tails, one_of
from mdplm.families import Family
from mdplm.layers.checks import ranks
from mdplm.layers.distribution import PredictiveDistribution
from mdplm.layers.fit import Fit
from mdplm.layers.stack import Prediction
from mdplm.plots import add_legend, prepared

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
    return Rows(
        np.tile(values, (count, 1)),
        Response(
            np.zeros(count), np.full(count, np.round(np.median(rows.response.trials))), offset
        ),
    )


def fit(model: Fit, x: str | None, level: float, ax: Axes | None) -> Axes:
    family = model.stack.family
    variables, rows = model.schema.covariates.variables, model.kept_training().rows
    names = [variable.name for variable in variables]
    if not names:
        raise ValueError("plot_fit needs a covariate")
    j = names.index(one_of("x", x or names[0], names))
    variable, values = variables[j], rows.x[:, j]
    grid = np.linspace(np.nanmin(values), np.nanmax(values), 200)
    grid = np.unique(grid.round()) if variable.kind in ("categorical", "count") else grid
    along = model.with_values(_typical_rows(model, rows, len(grid)), j, grid)
    distribution = PredictiveDistribution(
        model.stack, along, pd.RangeIndex(len(grid)), model.n_jobs
    )
    mean = distribution.mean().to_numpy()
    lower, upper = model.stack.mean_band(along, interval_tails(level))
    ax = prepared(ax, variable.name, model.schema.response if mean.ndim == 1 else "probability")
    if variable.kind == "categorical":
        ax.set_xticks(grid, [str(variable.levels[int(code)]) for code in grid], parse_math=False)
    if mean.ndim == 2:
        for c, name in enumerate(model.stack.family.response.levels):
            ax.fill_between(grid, lower[:, c], upper[:, c], color=f"C{c}", alpha=0.25, linewidth=0)
            ax.plot(grid, mean[:, c], color=f"C{c}", label=str(name))
        return add_legend(ax)
    # An angle's curves break where they wrap round.
    gaps = (
        np.where(np.abs(np.diff(mean, prepend=mean[0])) > np.pi * family.unit, np.nan, 0)
        if family.name == "von_mises"
        else 0
    )
    if not _is_classifier(family, rows):
        low, high = distribution.interval(level)
        ax.fill_between(
            grid,
            low + gaps,
            high + gaps,
            color="C0",
            alpha=0.15,
            linewidth=0,
            label=f"{level:.0%} of new rows",
        )
    ax.fill_between(
        grid,
        lower + gaps,
        upper + gaps,
        color="C0",
        alpha=0.35,
        linewidth=0,
        label=f"{level:.0%} band for the mean",
    )
    shown = rows.thinned(_MOST_POINTS)
    ax.scatter(
        shown.x[:, j], family.observed(shown.response), s=6, color="grey", alpha=0.6, linewidth=0
    )
    ax.plot(grid, mean + gaps, color="C0", label="mean" + ", others typical" * (len(names) > 1))
    return add_legend(ax)


def density(model: Fit, rows: Rows, index: pd.Index, most: int, ax: Axes | None) -> Axes:
    stack, chosen = model.stack, spaced(len(rows), most)
    distribution = PredictiveDistribution(stack, rows.take(chosen), index[chosen], model.n_jobs)
    ax = prepared(
        ax, model.schema.response, "probability" if stack.family.is_discrete else "density"
    )
    if model.stack.family.response.levels:
        values = np.array(model.stack.family.response.levels, dtype=object)
        grid = np.arange(len(values), dtype=float)
        ax.set_xticks(grid, list(map(str, values)), parse_math=False)
    else:
        ends = distribution.quantile([0.002, 0.998]).to_numpy()
        grid = np.linspace(ends.min(), ends.max(), 400)
        values = grid = np.unique(grid.round()) if stack.family.is_discrete else grid
    densities = np.exp(distribution.logpdf(values[:, None]))
    for label, curve in zip(distribution.index, densities.T, strict=True):
        ax.plot(grid, curve, marker="." if stack.family.is_discrete else "", label=f"row {label}")
    return add_legend(ax)


def observed(model: Fit, rows: Rows, ax: Axes | None) -> Axes:
    rows, family, name = rows.thinned(_MOST_POINTS), model.stack.family, model.schema.response
    predicted = family.report(model.stack.mean(rows), rows.response.trials)
    if _is_classifier(family, rows):
        ax = prepared(
            ax, "predicted probability" + " of the observed class" * (predicted.ndim == 2), name
        )
        shares = (
            predicted
            if predicted.ndim == 1
            else predicted[np.arange(len(rows)), rows.response.y.astype(int)]
        )
        ax.scatter(
            shares,
            rows.response.y + np.random.default_rng(0).uniform(-0.2, 0.2, len(rows)),
            s=8,
            alpha=0.5,
        )
        labels = model.stack.family.response.levels or [0, 1]
        ax.set_yticks(range(len(labels)), list(map(str, labels)), parse_math=False)
        return ax
    ax = prepared(ax, f"predicted {name}", f"observed {name}")
    ax.scatter(predicted, model.stack.family.observed(rows.response), s=8, alpha=0.5)
    ax.axline((predicted[0], predicted[0]), slope=1, color="grey", linestyle=":")
    return ax


def calibration(pieces: list[Prediction], label: str, ax: Axes | None) -> Axes:
    family, (predicted, places) = pieces[0].family, ranks(pieces, 0)
    if all(_is_classifier(family, piece.given) for piece in pieces):
        ax = prepared(ax, "predicted probability", "observed frequency")
        classes = np.concatenate([family.observed(piece.given.response) for piece in pieces])
        pairs = pd.DataFrame({"stated": predicted.ravel(), "seen": classes.ravel()})
        bins = pairs.groupby(np.minimum(pairs["stated"] * 10 // 1, 9)).mean()
        stated, seen = bins["stated"].to_numpy(), bins["seen"].to_numpy()
    else:
        ax = prepared(ax, "level of the central interval", "share of rows covered")
        stated = np.arange(1, 20) / 20
        seen = np.mean(np.abs(places - 0.5) <= stated[:, None] / 2, axis=1)
    ax.plot([0, 1], [0, 1], color="grey", linestyle=":", label="calibrated")
    ax.plot(stated, seen, marker="o", label=label)
    return add_legend(ax)
