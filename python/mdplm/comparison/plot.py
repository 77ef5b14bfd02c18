"""A comparison's plot."""

import pandas as pd
from matplotlib.axes import Axes

from mdplm.plots import add_legend, prepared


def scores_by_fold(scores: pd.DataFrame, metric: str, ax: Axes | None) -> Axes:
    """Lines join the scores of one fold, since it is their differences that matter."""
    models = list(scores["model"].unique())
    table = scores.pivot(index="model", columns="fold", values=metric).loc[models]
    ax, places = prepared(ax, metric.replace("_", " "), ""), range(len(models))
    lines = ax.plot(table.to_numpy(), places, marker=".", color="grey", alpha=0.4, linewidth=0.6)
    lines[0].set_label("one fold")
    ax.plot(table.mean(axis=1).to_numpy(), places, "o", color="C0", label="mean")
    ax.set_yticks(places, models, parse_math=False)
    ax.set_ylim(len(models) - 0.5, -0.5)
    return add_legend(ax)
