"""The covariance function: a Matern 3/2 kernel plus a Laplace kernel, each with a scale for each
column (automatic relevance determination), fitted by marginal likelihood.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mdplm._native import core
from mdplm.running import Monitor

# A factor's levels are multiples of this, and no gap between them counts for more. Any two then
# lie as far apart as their indicator vectors.
LEVEL_GAP = np.sqrt(2)
# Prior standard deviations: of the log scales about their mean, of that mean, and of the log odds
# of the Laplace part
_SCALE_SPREAD, _MEAN_SPREAD, _SHARE_SPREAD = 1.5, 2.0, 3.0
# Of that mean, upwards. A process that is rough in every column would pass noise off as signal.
_ROUGH_SPREAD = 0.75
_EVALUATIONS, _MOST_BLOCKS = 12, 4


@dataclass(frozen=True)
class Points:
    """Columns with the same owner share their scales. No gap in a column exceeds its cap.

    An owner that ``is_quiet`` has shown no sign of mattering, and its scales start out small.
    """

    values: np.ndarray
    owners: np.ndarray
    caps: np.ndarray
    is_quiet: np.ndarray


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


def _blocks(points: Points, size: int) -> list[np.ndarray]:
    """A few sets of neighbours. A random subsample would be too sparse to show short scales."""
    values, rng = points.values, np.random.default_rng(0)
    left, blocks = np.arange(len(values)), []
    count = -(-len(left) // size)
    for _ in range(min(count, _MOST_BLOCKS)):
        gaps = np.minimum(np.abs(values[left] - values[rng.choice(left)]), points.caps)
        order = np.argsort(gaps @ ~points.is_quiet[points.owners], kind="stable")
        block, left = np.split(left[order], [-(-len(values) // count)])
        blocks.append(np.sort(block))
    return blocks


def fit_kernel(
    points: Points, targets: np.ndarray, weights: np.ndarray, block_rows: int, monitor: Monitor
) -> Kernel:
    """By the product of the blocks' likelihoods, with a prior that pulls the scales together."""
    from scipy.optimize import minimize

    blocks, count = _blocks(points, block_rows), len(points.is_quiet)
    targets = targets / (np.abs(targets).max() or 1.0)
    data = [(points.values[block], targets[block], weights[block]) for block in blocks]
    active = max(np.sum(~points.is_quiet), 1)
    usual = np.log([[np.sqrt(3 / active)], [np.sqrt(3 / 4) / active]])
    # The quiet columns together start with less than one other's say.
    usual = usual - np.log(2 * (1 + points.is_quiet.sum())) * points.is_quiet
    owners = np.r_[points.owners, count + points.owners, 2 * count, 2 * count + 1]

    def kernel(logs: np.ndarray) -> Kernel:
        matern, laplace = np.exp(logs[owners[:-2]]).reshape(2, -1)
        share, nugget = special.expit(logs[-2]), np.exp(logs[-1])
        return Kernel(matern, laplace, points.caps, float(share), float(nugget))

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        monitor.advance()
        parts = [core.ridge_evidence(kernel(logs), *block) for block in data]
        misfit, gradient = map(sum, zip(*parts, strict=True))
        scales = logs[:-2].reshape(2, count) - usual
        shifts = scales.mean(axis=1, keepdims=True)
        spreads = np.where(shifts > 0, _ROUGH_SPREAD, _MEAN_SPREAD)
        pull = (scales - shifts) / _SCALE_SPREAD**2 + shifts / spreads**2 / count
        pull = np.r_[pull.ravel(), logs[-2] / _SHARE_SPREAD**2, 0]
        penalty = pull @ np.r_[scales.ravel(), logs[-2:]] / 2
        # Per row, so that the first step has a sensible length
        unit = 10 / sum(map(len, blocks))
        return (misfit + penalty) * unit, (np.bincount(owners, gradient) + pull) * unit

    best = minimize(
        objective,
        np.r_[usual.ravel(), -1.0, -1.0],
        jac=True,
        method="L-BFGS-B",
        bounds=[(-8, 4)] * (2 * count) + [(-10, 10), (-12, 6)],
        options={"maxfun": _EVALUATIONS, "ftol": 2e-4},
    )
    return kernel(best.x)
