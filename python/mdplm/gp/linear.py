"""The straight part of the process's mean."""

import numpy as np

_ROUNDS = 12


def fit_slopes(
    products: np.ndarray, owners: np.ndarray, n_rows: int, is_sparse: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression's slopes, and their covariance over the noise's variance.

    ``products`` are those of the design's columns and then the targets, around the noise's
    precision. The first column is the intercept's. If ``is_sparse``, the columns of each owner get
    the penalty that the evidence favours (MacKay 1992). That drops most idle columns, takes little
    from a clear slope, and makes a factor's levels random effects.
    """
    width = len(owners)
    design, sums = products[:width, :width], products[:width, width:]
    squares, scale = np.trace(products[width:, width:]), np.diag(design) + 1e-6 * design[0, 0]
    penalties = scale * np.where(owners > 0, 1 / n_rows, 1e-12)
    # Of a slope that stays, over its variance. Among many columns, some would pass 1 by chance.
    least_square = 1 + np.log1p(3 * width / n_rows)
    for _ in range(1 + _ROUNDS * is_sparse):
        inverse = np.linalg.inv(design + np.diag(penalties))
        slopes = inverse @ sums
        noise = max(squares - np.sum(slopes * sums), 1e-9 * squares) / n_rows
        used = np.bincount(owners, np.clip(1 - penalties * np.diag(inverse), 1e-9, 1))
        sizes = np.bincount(owners, np.sum(slopes**2, axis=1) / (noise + 1e-300))
        wanted = np.clip(
            (least_square * used / (sizes + 1e-200))[owners], 1e-9 * scale, 1e6 * scale
        )
        penalties = np.where(owners > 0, wanted, penalties)
    return slopes, inverse


def fit_line(
    design: np.ndarray,
    owners: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    is_sparse: bool,
) -> np.ndarray:
    """The slopes, if the errors were independent."""
    both = np.hstack([design, targets])
    return fit_slopes((both.T * weights) @ both, owners, len(both), is_sparse)[0]
