"""Ridge fits on overlapping patches of rows, which keep the cost linear in their number."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mdplm._native import core
from mdplm.running import Monitor

PATCH_ROWS = 1500


@dataclass
class Profile:
    """The shape of a centred cluster, as cpp/predict/ridge.hpp defines it."""

    smooth: np.ndarray
    rough: np.ndarray
    caps: np.ndarray
    rough_share: float
    noise: float

    def lengths(self, gaps: np.ndarray) -> np.ndarray:
        """Gaps between points, in a unit that is about the same for every column."""
        share = self.rough_share
        return np.minimum(gaps, self.caps) * ((1 - share) * self.smooth + share * self.rough)


@dataclass
class Patch:
    points: np.ndarray
    heights: np.ndarray

    def predict(self, profile: Profile, queries: np.ndarray) -> np.ndarray:
        """A column for each target, and then the crowding."""
        return np.column_stack(core.predict_ridge(profile, self.points, self.heights, queries))


@dataclass
class Cut:
    column: int
    threshold: float
    below: "Cut | Patch"
    above: "Cut | Patch"

    def predict(self, profile: Profile, queries: np.ndarray) -> np.ndarray:
        is_below = queries[:, self.column] <= self.threshold
        if is_below.all() or not is_below.any():
            return (self.below if is_below.any() else self.above).predict(profile, queries)
        below = self.below.predict(profile, queries[is_below])
        result = np.empty((len(queries), below.shape[1]))
        result[is_below], result[~is_below] = below, self.above.predict(profile, queries[~is_below])
        return result


def _cuts(profile: Profile, points: np.ndarray) -> Iterator[tuple[int, float]]:
    """Cuts at the median, of the widest column first."""
    for column in np.argsort(-profile.lengths(2 * points.std(axis=0))):
        values = points[:, column]
        median, top = np.median(values), values.max()
        if values.min() < top:
            lower = values[values <= median].max() if median < top else values[values < top].max()
            yield int(column), float(lower + values[values > lower].min()) / 2


def fit_patches(
    profile: Profile,
    points: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    monitor: Monitor,
    size: int = PATCH_ROWS,
) -> tuple[Cut | Patch, np.ndarray]:
    """The fit, and what it would predict at each point without that point.

    A table too large for one patch gets patches of ``size`` rows, a third of them borrowed.
    """
    size = PATCH_ROWS if len(points) <= PATCH_ROWS else size
    left_out = np.empty((len(points), targets.shape[1] + 1))

    def nearest(own: np.ndarray, around: np.ndarray, count: int) -> np.ndarray:
        """The rows of ``around`` nearest to the box that holds ``own``, which come first."""
        if len(around) <= count:
            return around
        near = points[around]
        outside = np.maximum(points[own].min(axis=0) - near, near - points[own].max(axis=0))
        distances = np.sum(profile.lengths(np.maximum(outside, 0)) ** 2, axis=1)
        return np.sort(around[np.argsort(distances - np.isin(around, own), kind="stable")[:count]])

    def grow(own: np.ndarray, around: np.ndarray) -> Cut | Patch:
        monitor.advance()
        if len(around) > size and len(own) > 2 * size // 3:
            around = nearest(own, around, 2 * len(own))
            for column, threshold in _cuts(profile, points[own]):
                is_below = points[own, column] <= threshold
                return Cut(
                    column, threshold, grow(own[is_below], around), grow(own[~is_below], around)
                )
        used = nearest(own, around, size)
        heights, *values = core.fit_ridge(profile, points[used], targets[used], weights[used])
        patch = Patch(points[used], heights)
        unused = own[~np.isin(own, used)]
        left_out[unused] = patch.predict(profile, points[unused])
        is_own = np.isin(used, own)
        left_out[used[is_own]] = np.column_stack(values)[is_own]
        return patch

    everything = np.arange(len(points))
    return grow(everything, everything), left_out
