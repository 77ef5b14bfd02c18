"""A comparison's plot."""

import numpy as np
import pandas as pd

from mdplm.plots.chart import Chart


def scores_by_fold(scores: pd.DataFrame, metric: str) -> Chart:
    """Lines join the scores of one fold, since it is their differences that matter."""
    models = list(scores["model"].unique())
    table = scores.pivot(index="model", columns="fold", values=metric).loc[models]
    places = np.arange(len(models), 0.0, -1)
    chart = Chart(metric.replace("_", " "), "", yticks=dict(zip(places, models, strict=True)))
    for fold, values in table.items():
        label = None if fold else "one fold"
        chart.add("line", values, places, colour="grey", opacity=0.4, size=0.4, label=label)
        chart.add("points", values, places, colour="grey", opacity=0.4)
    return chart.add("points", table.mean(axis=1), places, size=2.3, label="mean")
