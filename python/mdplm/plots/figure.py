"""Draws charts with matplotlib."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from mdplm.plots.chart import Chart, Mark


def _draw_mark(mark: Mark, ax: Axes) -> None:
    colour = f"C{mark.colour}" if isinstance(mark.colour, int) else mark.colour
    style: dict[str, Any] = {"color": colour, "alpha": mark.opacity, "label": mark.label}
    match mark.kind:
        case "points":
            ax.scatter(mark.x, mark.y, s=9 * mark.size**2, linewidth=0, **style)
        case "rings":
            ax.scatter(mark.x, mark.y, s=9 * mark.size**2, facecolors="none", **style)
        case "line" | "dotted":
            dashes = "-" if mark.kind == "line" else ":"
            ax.plot(mark.x, mark.y, dashes, linewidth=1.5 * mark.size, **style)
        case "band":
            ax.fill_between(mark.x, mark.y, mark.upper, linewidth=0, **style)
        case "ranges":
            ax.vlines(mark.x, mark.y, mark.upper, **style)
        case "bars":
            ax.bar(mark.x, mark.y, **style)


def draw(chart: Chart, ax: Axes | None) -> Axes:
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    for mark in chart.marks:
        _draw_mark(mark, ax)
    for axis, label, ticks in (
        (ax.xaxis, chart.xlabel, chart.xticks),
        (ax.yaxis, chart.ylabel, chart.yticks),
    ):
        # A dollar sign in a column's name is not mathematics.
        axis.set_label_text(label, parse_math=False)
        if ticks:
            axis.set_ticks(list(ticks), list(ticks.values()), parse_math=False)
    if any(mark.label for mark in chart.marks):
        outside: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        legend = ax.legend(
            frameon=False, title=chart.legend_title, **outside if chart.legend_title else {}
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return ax


def draw_stacked(charts: list[Chart], axes: Sequence[Axes] | None) -> np.ndarray:
    if axes is None:
        axes = plt.subplots(len(charts), sharex=True, layout="constrained", figsize=(7, 7))[1]
    for ax, chart in zip(np.asarray(axes).flat, charts, strict=False):
        draw(chart, ax)
    return np.asarray(axes)
