"""The straight part of the process's mean."""

import numpy as np

_ROUNDS = 12


def ridge(
    design: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    noise: float = 0.0,
) -> np.ndarray:
    """Weighted least squares, with at least these penalties.

    Given the ``noise`` variance, each column also gets the penalty that the evidence favours
    (MacKay 1992). That drops most idle columns, and takes little from a clear slope.
    """
    weighted = design.T * weights
    products, sums, added = weighted @ design, weighted @ targets, np.zeros(len(penalties))
    for _ in range(_ROUNDS if noise else 0):
        inverse = np.linalg.inv(products + np.diag(penalties + added))
        used = np.clip(1 - (penalties + added) * np.diag(inverse), 1e-9, 1)
        squares = np.mean((inverse @ sums) ** 2, axis=1) / noise
        added = np.minimum(used / (squares + 1e-300), 1e4 * np.diag(products)) * (penalties > 0)
    return np.linalg.solve(products + np.diag(penalties + added), sums)


def fit_trend(
    design: np.ndarray, values: np.ndarray, weights: np.ndarray, is_sparse: bool = False
) -> np.ndarray:
    """The design's first column is the intercept's."""
    penalties = 1.0 * (np.arange(design.shape[1]) > 0)
    trend = ridge(design, values, weights, penalties)
    if not is_sparse:
        return trend
    noise = np.mean(weights[:, None] * (values - design @ trend) ** 2) + values.var() / 100
    return ridge(design, values, weights, penalties, float(noise))
