"""Plots of an MDPLM's search."""

import pandas as pd

from mdplm.plots.chart import Chart

_ERRORS = {"train_MSE": "training", "valid_MSE": "validation", "cMSE": "cMSE"}


def path(table: pd.DataFrame, layer: int) -> Chart:
    chart = Chart("layer", "mean squared error", xticks={k: str(k) for k in table.index})
    errors = table.filter(list(_ERRORS)).rename(columns=_ERRORS)
    for k, (label, values) in enumerate(errors.items()):
        chart.add("line", table.index, values, colour=k, label=label)
        chart.add("points", table.index, values, colour=k, size=2)
    ends = [errors.min(axis=None), errors.max(axis=None)]
    return chart.guide([layer, layer], ends, "layer of prediction")


def noise_rates(trials: pd.DataFrame, rates: list[float], score: str) -> Chart:
    chart = Chart("noise rate", score)
    for layer, table in trials.groupby("layer"):
        curve = table["noise_rate"], table["score"]
        chart.add("line", *curve, colour=layer - 1, label=f"layer {layer}")
        chart.add("points", *curve, colour=layer - 1)
    chosen = trials.set_index(["layer", "noise_rate"])["score"]
    scores = [chosen.loc[pair] for pair in enumerate(rates, start=1)]
    return chart.add("rings", rates, scores, colour="black", size=3.5, label="chosen")
