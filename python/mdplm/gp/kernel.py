"""The covariance function: a Matern kernel plus a Laplace kernel, each with a scale for each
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
_SCALE_SPREAD, _MEAN_SPREAD, _SHARE_SPREAD = 1.2, 2.0, 3.0
# Of that mean, upwards. A process that is rough in every column would pass noise off as signal.
_ROUGH_SPREAD = 0.75
_MOST_STEPS, _MOST_BLOCKS, _PROBES = 10, 4, 24
_LEAST_GAIN = 0.004  # that a step expects, in the deviance of a row


@dataclass(frozen=True)
class Points:
    """Columns with the same owner share their scales. ``n_levels`` is for each that holds a factor.

    An owner that ``is_quiet`` has shown no sign of mattering, and its scales start out small.
    """

    values: np.ndarray
    owners: np.ndarray
    n_levels: dict[int, int]
    is_quiet: np.ndarray

    @property
    def caps(self) -> np.ndarray:
        """The most that a gap in each column counts for."""
        return np.where(np.isin(range(len(self.owners)), list(self.n_levels)), LEVEL_GAP, np.inf)

    @property
    def coded(self) -> np.ndarray:
        """The values, with a factor's levels as whole numbers."""
        return np.where(np.isinf(self.caps), self.values, np.rint(self.values / LEVEL_GAP))


@dataclass(frozen=True)
class Kernel:
    """k = (1 - laplace_share) M(r) + laplace_share exp(-l), where M is Matern's of 3/2 or 5/2.

    r is the Euclidean length of the gaps times ``matern``, and l their sum times ``laplace``.
    ``nugget`` is the noise's variance over the process's.
    """

    matern: np.ndarray
    laplace: np.ndarray
    caps: np.ndarray
    laplace_share: float
    nugget: float
    smoothness: float = 1.5

    def variogram(self, gaps: np.ndarray) -> np.ndarray:
        """About 1 - k, for short gaps."""
        gaps, share = np.minimum(np.abs(gaps), np.minimum(self.caps, 1e50)), self.laplace_share
        terms = (1 - share) * (gaps * self.matern) ** 2 / 6 + share * gaps * self.laplace
        return np.asarray(terms.sum(axis=-1))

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


def _prior_precision(deviations: np.ndarray) -> np.ndarray:
    """Of the parameters, given how far each part's scales lie from their usual values."""
    count = deviations.shape[1]
    precision = np.diag(np.r_[np.zeros(2 * count), _SHARE_SPREAD**-2, 1e-2, 1e-6])
    for k, shift in enumerate(deviations.mean(axis=1)):
        own = slice(k * count, (k + 1) * count)
        precision[own, own] = (np.eye(count) - 1 / count) / _SCALE_SPREAD**2
        precision[own, own] += (count * (_ROUGH_SPREAD if shift > 0 else _MEAN_SPREAD)) ** -2
    return precision


def fit_kernel(
    points: Points, targets: np.ndarray, weights: np.ndarray, block_rows: int, monitor: Monitor
) -> Kernel:
    """By Fisher scoring on the product of the blocks' likelihoods, with a prior that pulls the
    scales together. The parameters are ``ridge_evidence``'s, but by owner.
    """
    blocks, count = _blocks(points, block_rows), len(points.is_quiet)
    targets, rng = targets / (np.abs(targets).max() or 1.0), np.random.default_rng(0)
    data = [
        (points.values[b], targets[b], weights[b], rng.choice([-1.0, 1.0], (len(b), _PROBES)))
        for b in blocks
    ]
    active = max(np.sum(~points.is_quiet), 1)
    usual = np.log([[np.sqrt(3 / active)], [np.sqrt(3 / 4) / active]])
    # The quiet columns together start with one other's say.
    usual = usual - np.log(max(points.is_quiet.sum(), 1)) * points.is_quiet
    owners = np.r_[points.owners, count + points.owners, 2 * count + np.arange(3)]
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))

    def kernel(logs: np.ndarray) -> Kernel:
        matern, laplace = np.exp(logs[owners[:-3]]).reshape(2, -1)
        share, nugget = special.expit(logs[-3]), np.exp(logs[-2])
        return Kernel(matern, laplace, points.caps, float(share), float(nugget), 2.5)

    # A scale that once collapses never recovers, so the Laplace part starts small but sharp.
    centre, logs = np.r_[usual.ravel(), 0, 0, 0], np.r_[usual[0] - 0.3, usual[1] + 0.7, -3, -1, 0]
    longest = np.r_[np.full(2 * count, 0.7), 2, 2, 2]
    limits = np.transpose([(-8, 4)] * (2 * count) + [(-10, 10), (-12, 6), (0, 0)])
    for _ in range(_MOST_STEPS):
        monitor.advance()
        parts = [core.ridge_evidence(kernel(logs), *block) for block in data]
        gradient, information = (np.add.reduceat(sum(p), firsts) for p in zip(*parts, strict=True))
        prior = _prior_precision((logs - centre)[:-3].reshape(2, count))
        gradient += prior @ (logs - centre)
        # The information alone understates the curvature on a slope, since scales enter as logs.
        curvature = np.add.reduceat(information, firsts, axis=1) + np.diag(np.abs(gradient) / 5)
        step = np.linalg.solve(curvature + prior, -gradient)
        logs = np.clip(logs + np.clip(step, -longest, longest), *limits)
        if -step @ gradient < _LEAST_GAIN * sum(map(len, blocks)):
            break
    return kernel(logs)
