"""Stretches a Gaussian layer's noise until out-of-fold intervals cover as they should."""

import numpy as np
from scipy import special

from mdplm.data.rows import Rows
from mdplm.layers.folds import Split, stratified_splits
from mdplm.mixture.fitted import Layer

STRETCHES = 2 ** (np.arange(-12, 17) / 8)
_LEVEL, _LARGEST_MISS, _SPARE_ROWS = 0.9, 0.015, 6
_MOST_ROWS_A_FOLD = 1000
_MANY_CLUSTERS, _SEVERAL_CLUSTERS, _FEW_ROWS_EACH = 10, 5, 25
_FEWEST_ROWS = 60


def calibration_splits(layer: Layer, rows: Rows, rng: np.random.Generator) -> list[Split]:
    """The folds for a plain model, which most do not need.

    Many small clusters trace a curve, and count their misfit as noise. The average over draws fits
    better than any one of them, so the intervals are then too wide.
    """
    n, clusters = len(rows), layer.draws.n_clusters.mean()
    is_smoother = clusters >= min(_MANY_CLUSTERS, max(n / _FEW_ROWS_EACH, _SEVERAL_CLUSTERS))
    if (
        layer.layout.outcome
        and layer.outcome.is_gaussian
        and rows.group is None
        and is_smoother
        and n >= _FEWEST_ROWS
    ):
        return stratified_splits(layer, rows, rng, None)
    return []


def coverage(layer: Layer, validation: Rows) -> np.ndarray:
    """Whether each row lies in its interval, at each of STRETCHES."""
    from scipy.interpolate import PchipInterpolator

    rows = validation.thinned(_MOST_ROWS_A_FOLD)
    mixture = layer.mixture(rows)
    # A row's normal score is smooth in the stretch, so a few stretches suffice.
    knots = STRETCHES[::7]
    tails = np.clip([mixture.stretched(s).cdf(rows.response.y) for s in knots], 1e-15, 1 - 1e-15)
    scores = PchipInterpolator(np.log(knots), special.ndtri(tails))(np.log(STRETCHES))
    return np.abs(scores) <= special.ndtri((1 + _LEVEL) / 2)


def least_stretch(coverages: list[np.ndarray], is_left_out: bool) -> float:
    """The least change that brings coverage near its level: within a standard error, at most.

    A layer fitted to left-out errors has no reason to be too wide, so a few rows cannot narrow it.
    """
    covered = np.hstack(coverages)
    excess = covered.mean(axis=1) - _LEVEL
    error = np.sqrt(_LEVEL * (1 - _LEVEL) / covered.shape[1])
    allowed = np.abs(excess) <= max(np.abs(excess).min(), min(error, _LARGEST_MISS))
    if is_left_out:
        allowed |= (excess > 0) & (excess * covered.shape[1] <= _SPARE_ROWS)
    return float(min(STRETCHES[allowed], key=lambda stretch: abs(np.log(stretch))))
