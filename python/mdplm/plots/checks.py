"""Plots of an effect, and of how well a model fits."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from mdplm.families import Family
from mdplm.layers.checks import ranks
from mdplm.layers.stack import Prediction
from mdplm.plots import add_legend, prepared

_REPLICATES, _BINS = 20, 30


def effect(table: pd.DataFrame, response: str, level: float, ax: Axes | None) -> Axes:
    has_classes = table.index.nlevels > 1
    ax = prepared(ax, table.index.names[0], "probability" if has_classes else f"mean {response}")
    curves = table.groupby(level=1, sort=False) if has_classes else [(f"{level:.0%} band", table)]
    for k, (label, curve) in enumerate(curves):
        grid, colour = curve.index.get_level_values(0), f"C{k}"
        if grid.dtype.kind == "f":
            ax.fill_between(grid, curve["lower"], curve["upper"], color=colour, alpha=0.25, lw=0)
            ax.plot(grid, curve["estimate"], color=colour, label=str(label))
        else:
            ax.set_xticks(places := np.arange(len(grid)), list(map(str, grid)), parse_math=False)
            ax.vlines(places + k / 30, curve["lower"], curve["upper"], color=colour)
            ax.plot(places + k / 30, curve["estimate"], "o", color=colour, label=str(label))
    return add_legend(ax)


def residuals(pieces: Iterable[Prediction], response: str, ax: Axes | None) -> Axes:
    means, places = ranks(pieces, 0)
    name = f"predicted {response}" if means.ndim == 1 else "largest predicted probability"
    ax = prepared(ax, name, "quantile residual")
    ax.scatter(means.reshape(len(means), -1).max(axis=1), special.ndtri(places), s=8, alpha=0.5)
    for height in special.ndtri([0.025, 0.5, 0.975]):
        ax.axhline(height, color="grey", linestyle=":")
    return ax


def replicates(pieces: Iterable[Prediction], family: Family, ax: Axes | None) -> Axes:
    rng, levels = np.random.default_rng(0), family.response.levels
    values = np.hstack(
        [np.vstack([p.given.response.y, p.mixture().sample(_REPLICATES, rng)]) for p in pieces]
    )
    values = values if levels else family.decode(values)
    # The outer bins take in whatever lies beyond them.
    low, high = np.quantile(values[1:], [0.001, 0.999], method="nearest")
    low, high = min(low, values[0].min()), max(high, values[0].max())
    edges = np.histogram_bin_edges([low, high], _BINS)
    if family.is_discrete:
        width = np.ceil((high - low + 1) / _BINS)
        edges = np.arange(low - 0.5, high + width, width)
    ax = prepared(ax, family.response.name, "rows")
    counts = [np.histogram(np.clip(each, low, high), edges)[0] for each in values]
    for k, each in enumerate(counts[1:]):
        ax.stairs(each, edges, color="C0", alpha=0.3, label=None if k else "replicated")
    ax.stairs(counts[0], edges, color="black", linewidth=2, label="observed")
    if levels:
        ax.set_xticks(range(len(levels)), list(map(str, levels)), parse_math=False)
    return add_legend(ax)
