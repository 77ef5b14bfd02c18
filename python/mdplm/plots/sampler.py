"""Plots of the chains."""

import numpy as np

from mdplm.plots.chart import Chart


def trace(named: dict[str, np.ndarray]) -> list[Chart]:
    charts = [Chart("", name) for name in list(named)[:4]]
    for chart in charts:
        for k, draws in enumerate(named[chart.ylabel]):
            chart.add("line", np.arange(len(draws)), draws, colour=k, size=0.5)
    charts[-1].xlabel = "draw"
    return charts


def n_clusters(draws: np.ndarray) -> Chart:
    values, counts = np.unique(draws, return_counts=True)
    places = range(values[0], values[-1] + 1, np.ptp(values) // 10 + 1)
    chart = Chart("number of clusters", "posterior probability", xticks={k: str(k) for k in places})
    return chart.add("bars", values, counts / counts.sum())
