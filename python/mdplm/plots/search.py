"""Plots of an MDPLM's search."""

import pandas as pd
from matplotlib.axes import Axes

from mdplm.plots import add_legend, prepared


def path(table: pd.DataFrame, layer: int, ax: Axes | None) -> Axes:
    ax = prepared(ax, "layer", "mean squared error")
    for column, label in {
        "train_MSE": "training",
        "valid_MSE": "validation",
        "cMSE": "cMSE",
    }.items():
        if column in table:
            ax.plot(table.index, table[column], marker="o", label=label)
    ax.axvline(layer, color="grey", linestyle=":", label="layer of prediction")
    ax.set_xticks(list(table.index))
    return add_legend(ax)


def noise_rates(trials: pd.DataFrame, rates: list[float], score: str, ax: Axes | None) -> Axes:
    ax = prepared(ax, "noise rate", score)
    for layer, table in trials.groupby("layer"):
        ax.plot(table["noise_rate"], table["score"], marker=".", label=f"layer {layer}")
    chosen = trials.set_index(["layer", "noise_rate"])["score"]
    scores = [chosen.loc[pair] for pair in enumerate(rates, start=1)]
    ax.scatter(rates, scores, s=120, facecolors="none", edgecolors="black", label="chosen")
    return add_legend(ax)
