"""Local approximation: exact fits on overlapping patches of rows, at a cost linear in them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mdplm._native import core
from mdplm.gp.kernel import Kernel
from mdplm.running import Monitor

PATCH_ROWS = 1500


@dataclass(frozen=True)
class Patch:
    points: np.ndarray
    heights: np.ndarray

    def predict(self, kernel: Kernel, queries: np.ndarray) -> np.ndarray:
        """A column for each target, and then the crowding."""
        return np.column_stack(core.predict_ridge(kernel, self.points, self.heights, queries))

    def route(self, queries: np.ndarray, function: "OnPatch") -> np.ndarray:
        return function(self, queries)

    def combined(self, matrix: np.ndarray) -> "Patch":
        """The fit to the targets times ``matrix``."""
        return Patch(self.points, self.heights @ matrix)


OnPatch = Callable[[Patch, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Cut:
    column: int
    threshold: float
    below: "Cut | Patch"
    above: "Cut | Patch"

    def route(self, queries: np.ndarray, function: OnPatch) -> np.ndarray:
        """The function of each query's own patch."""
        is_below = queries[:, self.column] <= self.threshold
        if is_below.all() or not is_below.any():
            return (self.below if is_below.any() else self.above).route(queries, function)
        below = self.below.route(queries[is_below], function)
        result = np.empty((len(queries), below.shape[1]))
        result[is_below], result[~is_below] = below, self.above.route(queries[~is_below], function)
        return result

    def combined(self, matrix: np.ndarray) -> "Cut":
        return replace(self, below=self.below.combined(matrix), above=self.above.combined(matrix))


def _cuts(kernel: Kernel, points: np.ndarray) -> Iterator[tuple[int, float]]:
    """Cuts at the median, of the widest column first."""
    for column in np.argsort(-kernel.lengths(2 * points.std(axis=0))):
        values = points[:, column]
        median, top = np.median(values), values.max()
        if values.min() < top:
            lower = values[values <= median].max() if median < top else values[values < top].max()
            yield int(column), float(lower + values[values > lower].min()) / 2


def fit_patches(
    kernel: Kernel,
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
        distances = np.sum(kernel.lengths(np.maximum(outside, 0)) ** 2, axis=1)
        return np.sort(around[np.argsort(distances - np.isin(around, own), kind="stable")[:count]])

    def grow(own: np.ndarray, around: np.ndarray) -> Cut | Patch:
        monitor.advance()
        if len(around) > size and len(own) > 2 * size // 3:
            around = nearest(own, around, 2 * len(own))
            for column, threshold in _cuts(kernel, points[own]):
                is_below = points[own, column] <= threshold
                return Cut(
                    column, threshold, grow(own[is_below], around), grow(own[~is_below], around)
                )
        used = nearest(own, around, size)
        heights, *values = core.fit_ridge(kernel, points[used], targets[used], weights[used])
        patch = Patch(points[used], heights)
        unused = own[~np.isin(own, used)]
        left_out[unused] = patch.predict(kernel, points[unused])
        is_own = np.isin(used, own)
        left_out[used[is_own]] = np.column_stack(values)[is_own]
        return patch

    everything = np.arange(len(points))
    return grow(everything, everything), left_out
