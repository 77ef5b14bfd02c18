"""Plots of an effect, and of how well a model fits."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import special

from mdplm.families import Family
from mdplm.layers.checks import ranks
from mdplm.layers.stack import Prediction
from mdplm.plots.chart import Chart, numbered

_REPLICATES, _BINS = 20, 30


def effect(table: pd.DataFrame, response: str, level: float) -> Chart:
    has_classes = table.index.nlevels > 1
    chart = Chart(table.index.names[0], "probability" if has_classes else f"mean {response}")
    curves = table.groupby(level=1, sort=False) if has_classes else [(f"{level:.0%} band", table)]
    for k, (label, curve) in enumerate(curves):
        grid, ends = curve.index.get_level_values(0), (curve["lower"], curve["upper"])
        if grid.dtype.kind == "f":
            chart.add("band", grid, *ends, colour=k, opacity=0.25)
            chart.add("line", grid, curve["estimate"], colour=k, label=str(label))
        else:
            chart.xticks, places = numbered(grid), np.arange(len(grid)) + k / 30
            chart.add("ranges", places, *ends, colour=k)
            chart.add("points", places, curve["estimate"], colour=k, size=2, label=str(label))
    return chart


def residuals(pieces: Iterable[Prediction], response: str) -> Chart:
    means, places = ranks(pieces, 0)
    name = f"predicted {response}" if means.ndim == 1 else "largest predicted probability"
    x = means.reshape(len(means), -1).max(axis=1)
    chart = Chart(name, "quantile residual").add("points", x, special.ndtri(places), opacity=0.5)
    for height in special.ndtri([0.025, 0.5, 0.975]):
        chart.guide([x.min(), x.max()], [height, height])
    return chart


def _with_replicates(piece: Prediction, rng: np.random.Generator) -> np.ndarray:
    """The responses, with each censored one drawn from its tail, above the replicates."""
    mixture, response = piece.mixture(), piece.given.response
    y = response.y.copy()
    if response.censored is not None and (is_cut := response.censored != 0).any():
        y[is_cut] = mixture.take(is_cut).quantile(ranks([piece], rng)[1][is_cut])
    return np.vstack([y, mixture.sample(_REPLICATES, rng)])


def replicates(pieces: Iterable[Prediction], family: Family) -> Chart:
    rng, levels = np.random.default_rng(0), family.response.levels
    values = np.hstack([_with_replicates(piece, rng) for piece in pieces])
    values = values if levels else family.decode(values)
    # The outer bins take in whatever lies beyond them.
    low, high = np.quantile(values[1:], [0.001, 0.999], method="nearest")
    low, high = min(low, values[0].min()), max(high, values[0].max())
    edges = np.histogram_bin_edges([low, high], _BINS)
    if family.is_discrete:
        width = np.ceil((high - low + 1) / _BINS)
        edges = np.arange(low - 0.5, high + width, width)
    chart = Chart(family.response.name, "rows", xticks=numbered(levels))
    counts = [np.histogram(np.clip(each, low, high), edges)[0] for each in values]
    x, (observed, *stairs) = np.repeat(edges, 2), np.pad(np.repeat(counts, 2, 1), ((0, 0), (1, 1)))
    for k, each in enumerate(stairs):
        chart.add("line", x, each, opacity=0.3, size=0.7, label=None if k else "replicated")
    return chart.add("line", x, observed, colour="black", size=1.3, label="observed")
