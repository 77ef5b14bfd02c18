"""The plots behind the results' ``plot_*`` methods. Each returns its matplotlib axes."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes


def prepared(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    # A dollar sign in a column's name is not mathematics.
    ax.set_xlabel(xlabel, parse_math=False)
    ax.set_ylabel(ylabel, parse_math=False)
    return ax


def add_legend(ax: Axes, **options: Any) -> Axes:
    for text in ax.legend(frameon=False, **options).get_texts():
        text.set_parse_math(False)
    return ax
