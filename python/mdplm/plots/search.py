"""Plots of an MDPLM's search."""

from matplotlib.axes import Axes

from mdplm.plots import add_legend, prepared
from mdplm.results.multilevel import MDPLMResults


def path(results: MDPLMResults, ax: Axes | None) -> Axes:
    ax, table = prepared(ax, "layer", "mean squared error"), results.path
    for column, label in {
        "train_MSE": "training",
        "valid_MSE": "validation",
        "cMSE": "cMSE",
    }.items():
        if column in table:
            ax.plot(table.index, table[column], marker="o", label=label)
    ax.axvline(results.layer, color="grey", linestyle=":", label="layer of prediction")
    ax.set_xticks(list(table.index))
    return add_legend(ax)


def noise_rates(results: MDPLMResults, ax: Axes | None) -> Axes:
    ax = prepared(
        ax, "noise rate", "E[cMSE]" if results._findings.is_published else "validation loss"
    )
    trials = results.rate_trials
    for layer, table in trials.groupby("layer"):
        ax.plot(table["noise_rate"], table["score"], marker=".", label=f"layer {layer}")
    chosen = trials.set_index(["layer", "noise_rate"])["score"]
    scores = [chosen.loc[pair] for pair in enumerate(results.noise_rates, start=1)]
    ax.scatter(
        results.noise_rates, scores, s=120, facecolors="none", edgecolors="black", label="chosen"
    )
    return add_legend(ax)
