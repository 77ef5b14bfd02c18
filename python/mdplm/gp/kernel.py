"""The covariance function: a Matern 3/2 kernel plus a Laplace kernel, each with a scale for each
column (automatic relevance determination), fitted by marginal likelihood.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mdplm._native import core
from mdplm.data.rows import spaced
from mdplm.running import Monitor

# A factor's levels are multiples of this, and no gap between them counts for more. Any two then
# lie as far apart as their indicator vectors.
LEVEL_GAP = np.sqrt(2)
# Prior standard deviations: of the log scales about their mean, of that mean, and of the log odds
# of the Laplace part
_SCALE_SPREAD, _MEAN_SPREAD, _SHARE_SPREAD = 1.5, 2.0, 3.0
_EVALUATIONS = 12


@dataclass(frozen=True)
class Points:
    """Columns with the same owner share their scales. No gap in a column exceeds its cap."""

    values: np.ndarray
    owners: np.ndarray
    caps: np.ndarray


@dataclass(frozen=True)
class Kernel:
    """k = (1 - laplace_share) (1 + r) exp(-r) + laplace_share exp(-l).

    r is the Euclidean length of the gaps times ``matern``, and l their sum times ``laplace``.
    ``nugget`` is the noise's variance over the process's.
    """

    matern: np.ndarray
    laplace: np.ndarray
    caps: np.ndarray
    laplace_share: float
    nugget: float

    def lengths(self, gaps: np.ndarray) -> np.ndarray:
        """Gaps between points, in a unit that is about the same for every column."""
        share = self.laplace_share
        return np.minimum(gaps, self.caps) * ((1 - share) * self.matern + share * self.laplace)


def fit_kernel(
    points: Points, targets: np.ndarray, weights: np.ndarray, most_rows: int, monitor: Monitor
) -> Kernel:
    """With a prior that pulls the columns' scales together."""
    from scipy.optimize import minimize

    some, count = spaced(len(targets), most_rows), points.owners.max() + 1
    data = points.values[some], targets[some] / (np.abs(targets).max() or 1.0), weights[some]
    usual = np.log([[np.sqrt(3 / count)], [np.sqrt(3 / 4) / count]])
    owners = np.r_[points.owners, count + points.owners, 2 * count, 2 * count + 1]

    def kernel(logs: np.ndarray) -> Kernel:
        matern, laplace = np.exp(logs[owners[:-2]]).reshape(2, -1)
        share, nugget = special.expit(logs[-2]), np.exp(logs[-1])
        return Kernel(matern, laplace, points.caps, float(share), float(nugget))

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        monitor.advance()
        misfit, gradient = core.ridge_evidence(kernel(logs), *data)
        scales = logs[:-2].reshape(2, count) - usual
        shifts = scales.mean(axis=1, keepdims=True)
        pull = (scales - shifts) / _SCALE_SPREAD**2 + shifts / _MEAN_SPREAD**2 / count
        pull = np.r_[pull.ravel(), logs[-2] / _SHARE_SPREAD**2, 0]
        penalty = pull @ np.r_[scales.ravel(), logs[-2:]] / 2
        # Per row, so that the first step has a sensible length
        unit = 10 / len(some)
        return (misfit + penalty) * unit, (np.bincount(owners, gradient) + pull) * unit

    best = minimize(
        objective,
        np.r_[np.repeat(usual, count), -1.0, -1.0],
        jac=True,
        method="L-BFGS-B",
        bounds=[(-8, 4)] * (2 * count) + [(-10, 10), (-12, 6)],
        options={"maxfun": _EVALUATIONS, "ftol": 2e-4},
    )
    return kernel(best.x)
