"""Stretches a Gaussian layer's noise until out-of-fold intervals cover as they should."""

import numpy as np

from mdplm.inputs.rows import Rows
from mdplm.layer.fitted import Layer

STRETCHES = 2 ** (np.arange(-12, 17) / 8)
_LEVEL = 0.9
_MOST_ROWS_A_FOLD = 1000
_MANY_CLUSTERS, _FEWEST_ROWS, _MOST_ROWS = 10, 200, 20_000


def needs_calibration(layer: Layer, rows: Rows) -> bool:
    """Many small clusters trace a curve, and count their misfit as noise. The average over draws
    fits better than any one of them, so a plain model's intervals are then too wide.
    """
    is_smoother = layer.draws.n_clusters.mean() >= _MANY_CLUSTERS and rows.group is None
    return layer.outcome.is_gaussian and is_smoother and _FEWEST_ROWS <= len(rows) <= _MOST_ROWS


def coverage(layer: Layer, validation: Rows) -> np.ndarray:
    """Whether each of some rows lies in its interval, at each of STRETCHES."""
    rows = validation.ungrouped().thinned(_MOST_ROWS_A_FOLD)
    mixture = layer.mixture(rows)
    return np.array(
        [np.abs(mixture.stretched(s).cdf(rows.y) - 0.5) <= _LEVEL / 2 for s in STRETCHES]
    )


def least_stretch(coverages: list[np.ndarray]) -> float:
    """The least change that brings coverage within a standard error of its level."""
    covered = np.hstack(coverages)
    miss = np.abs(covered.mean(axis=1) - _LEVEL)
    allowed = miss <= max(miss.min(), np.sqrt(_LEVEL * (1 - _LEVEL) / covered.shape[1]))
    return float(min(STRETCHES[allowed], key=lambda stretch: abs(np.log(stretch))))
