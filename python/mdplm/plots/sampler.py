"""Plots of the chains."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mdplm.plots import prepared
from mdplm.results.base import Results


def trace(results: Results, axes: Any) -> Any:
    traces = list(results.traces.items())[:4]
    if axes is None:
        axes = plt.subplots(len(traces), sharex=True, layout="constrained", figsize=(7, 7))[1]
    for ax, (name, draws) in zip(np.ravel(axes), traces, strict=False):
        prepared(ax, "draw" if name == traces[-1][0] else "", name).plot(draws.T, linewidth=0.8)
    return axes


def n_clusters(results: Results, ax: Axes | None) -> Axes:
    ax = prepared(ax, "number of clusters", "posterior probability")
    values, counts = np.unique(results.n_clusters, return_counts=True)
    ax.bar(values, counts / counts.sum())
    ax.set_xlim(values[0] - 1, values[-1] + 1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax
