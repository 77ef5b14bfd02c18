"""The difference between two models' scores on the same rows, with its standard error."""

import numpy as np
from scipy import stats

_MOST_BATCHES = 500


def batches(n_rows: int, groups: np.ndarray | None) -> list[np.ndarray]:
    """Independent parts of one test set: its groups or rows, pooled where there are many."""
    units = np.arange(n_rows) if groups is None else groups
    batch = units % _MOST_BATCHES
    return [np.flatnonzero(batch == k) for k in np.unique(batch)]


def mean_difference(
    differences: np.ndarray, weights: np.ndarray, overlap: float
) -> tuple[float, float, float]:
    """The weighted mean over folds or batches, its standard error, and a two-sided p-value.

    Folds share training rows, so their scores are correlated. Nadeau and Bengio (2003) replace
    the 1 / J in the variance of a mean of J folds by 1 / J + ``overlap``, the ratio of test rows to
    training rows. Batches of one test set have no overlap.
    """
    is_known = ~np.isnan(differences)
    differences, shares, count = differences[is_known], weights[is_known], int(is_known.sum())
    if count == 0:
        return np.nan, np.nan, np.nan
    shares = shares / shares.sum()
    mean = float(shares @ differences)
    if count == 1 or np.isinf(mean):
        return mean, np.nan, np.nan
    variance = np.sum((shares * (differences - mean)) ** 2) * count / (count - 1)
    error = float(np.sqrt(variance * (1 + count * overlap)))
    if error == 0:
        return mean, 0.0, float(mean == 0)
    return mean, error, float(2 * stats.t.sf(abs(mean) / error, count - 1))
