"""What the vignettes share: their size, their look, and sentences made from results."""

import os
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown, display

from mdplm.layers.scores import error_measures

QUICK = bool(os.environ.get("VIGNETTES_QUICK"))
# Arguments for fit. At the full size, the defaults.
SAMPLER = {"chains": 2, "warmup": 100, "draws": 20} if QUICK else {}


def say(*sentences):
    display(Markdown(" ".join(sentences)))


def start():
    """Sets the look of tables and figures, and marks a page built at the reduced size."""
    pd.set_option("display.precision", 3, "display.max_columns", None, "display.max_rows", None)
    plt.rcParams.update(
        {
            "figure.constrained_layout.use": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
        }
    )
    # pooch looks for notebook widgets when it is imported, but needs none.
    warnings.filterwarnings("ignore", "IProgress not found")
    if QUICK:
        say(
            "**Built at a reduced size, to check that the code runs. Draw no conclusions from it.**"
        )


def panels(count, **options):
    """A row of axes."""
    return plt.subplots(1, count, figsize=(min(5.5 * count, 12), 4), **options)[1]


def errors(observed, predicted):
    """MSE, MAE and Lee's MARE, in which an error is relative to the larger of the two values."""
    return error_measures(np.asarray(observed - predicted), np.asarray(observed))


def verdict(difference, std_error):
    """Words for a difference. Within two standard errors, it is not called either way."""
    if not abs(difference) > 2 * std_error:
        words = "not clearly different"
    else:
        words = "**higher**" if difference > 0 else "**lower**"
    return f"{words} ({round(difference, 6):+.3g}, standard error {std_error:.2g})"


def versus(comparison, model, baseline, metric):
    """The verdict on a model's score in the results of ``mdplm.compare``."""
    row = comparison.differences(baseline).set_index(["model", "metric"]).loc[model, metric]
    return verdict(row["difference"], row["std_error"])
