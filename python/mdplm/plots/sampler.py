"""Plots of the chains."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mdplm.plots import prepared


def trace(named: dict[str, np.ndarray], axes: Sequence[Axes] | None) -> np.ndarray:
    traces = list(named.items())[:4]
    if axes is None:
        axes = plt.subplots(len(traces), sharex=True, layout="constrained", figsize=(7, 7))[1]
    for ax, (name, draws) in zip(np.asarray(axes).flat, traces, strict=False):
        prepared(ax, "draw" if name == traces[-1][0] else "", name).plot(draws.T, linewidth=0.8)
    return np.asarray(axes)


def n_clusters(draws: np.ndarray, ax: Axes | None) -> Axes:
    ax = prepared(ax, "number of clusters", "posterior probability")
    values, counts = np.unique(draws, return_counts=True)
    ax.bar(values, counts / counts.sum())
    ax.set_xlim(values[0] - 1, values[-1] + 1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax
