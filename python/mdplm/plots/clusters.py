"""The training rows by cluster."""

from collections.abc import Callable

import numpy as np

from mdplm.data.rows import spaced
from mdplm.errors import one_of
from mdplm.layers.fit import Fit
from mdplm.plots.chart import Chart

_MOST_POINTS, _MOST_COLOURS = 5000, 10


def _numeric_columns(fit: Fit) -> dict[str, np.ndarray]:
    schema, rows = fit.schema, fit.kept_training().rows
    columns = {
        v.name: rows.x[:, j]
        for j, v in enumerate(schema.covariates.variables)
        if v.kind != "categorical"
    }
    if schema.coding is not None and not schema.coding.has_classes:
        columns[schema.response] = schema.coding.observed(rows.response)
    return columns


def _ellipse(points: np.ndarray) -> np.ndarray:
    """Holds 90% of a normal distribution with the points' mean and covariance."""
    sizes, axes = np.linalg.eigh(np.cov(points.T))
    angles = np.linspace(0, 2 * np.pi, 100)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return points.mean(axis=0) + circle * np.sqrt(-2 * np.log(0.1) * sizes.clip(0)) @ axes.T


def clusters(
    fit: Fit,
    labels: np.ndarray,
    slopes: Callable[[str], np.ndarray],
    x: str | None,
    y: str | None,
) -> Chart:
    columns = _numeric_columns(fit)
    names = list(columns)
    if not names:
        raise ValueError("plot_clusters needs a numeric column")
    x = one_of("x", x or names[0], names)
    others = [name for name in names if name != x]
    if y is None and not others:
        y, columns["cluster"] = "cluster", labels
    else:
        y = one_of(
            "y", y or (fit.schema.response if fit.schema.response in others else others[0]), names
        )
    chart = Chart(x, y, legend_title="cluster")
    points = np.column_stack([columns[x], columns[y]])
    shown = spaced(len(labels), _MOST_POINTS)
    rest = shown[labels[shown] >= _MOST_COLOURS]
    chart.add("points", points[rest, 0], points[rest, 1], colour="grey", opacity=0.4)
    has_lines = y == fit.schema.response and fit.focus == 0 and x in fit.layer.layout.term_names
    has_lines = has_lines and not fit.stack.family.has_zero_part
    for k in range(min(labels.max() + 1, _MOST_COLOURS)):
        own = shown[labels[shown] == k]
        chart.add("points", points[own, 0], points[own, 1], colour=k, opacity=0.6, label=str(k))
        members = points[(labels == k) & ~np.isnan(points).any(axis=1)]
        if len(members) < 3:
            continue
        outline = _ellipse(members)
        chart.add("line", outline[:, 0], outline[:, 1], colour=k, size=0.5)
        if has_lines:
            family, centre = fit.stack.family, members.mean(axis=0)
            grid = np.linspace(members[:, 0].min(), members[:, 0].max(), 50)
            rise = slopes(x)[k] * (grid - centre[0])
            if family.name == "von_mises":
                curve = centre[1] + rise
            else:
                trials = fit.kept_training().rows.response.trials[labels == k].mean()
                curve = trials * family.inverse_link(family.link(centre[1] / trials) + rise)
            chart.add("line", grid, curve, colour=k, size=1.3)
    return chart
