"""Local approximation: exact fits on overlapping patches of rows, at a cost linear in them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mdplm._native import core
from mdplm.gp.kernel import Kernel
from mdplm.running import Runner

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


def _cuts(kernel: Kernel, points: np.ndarray, share: float) -> Iterator[tuple[int, float]]:
    """Cuts with about that share of the points below them, of the widest column first."""
    for column in np.argsort(-kernel.lengths(2 * points.std(axis=0))):
        values = points[:, column]
        middle, top = np.quantile(values, share), values.max()
        if values.min() < top:
            lower = values[values <= middle].max() if middle < top else values[values < top].max()
            yield int(column), float(lower + values[values > lower].min()) / 2


@dataclass(frozen=True)
class LeftOut:
    """At each point, of the fit without it. ``precisions`` are at the process's unit variance."""

    errors: np.ndarray
    precisions: np.ndarray
    crowding: np.ndarray


def fit_patches(
    kernel: Kernel,
    points: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    runner: Runner,
    size: int = PATCH_ROWS,
) -> tuple[Cut | Patch, LeftOut, np.ndarray]:
    """The fit, its errors, and the products of the targets around the inverse covariance.

    Each patch has up to ``size`` rows, of which about a third are borrowed if there are several.
    """
    n = len(points)
    left_out = LeftOut(np.empty_like(targets), np.zeros(n), np.empty(n))
    jobs: list[Callable[[], np.ndarray]] = []

    def nearest(own: np.ndarray, around: np.ndarray, count: int) -> np.ndarray:
        """The rows of ``around`` nearest to the box that holds ``own``, which come first."""
        if len(around) <= count:
            return around
        near, box = points[around], points[own]
        outside = np.maximum(box.min(axis=0) - near, near - box.max(axis=0))
        distances = np.sum(kernel.lengths(np.maximum(outside, 0)) ** 2, axis=1)
        return np.sort(around[np.argsort(distances - np.isin(around, own), kind="stable")[:count]])

    def fill(patch: Patch, own: np.ndarray, used: np.ndarray) -> np.ndarray:
        runner.monitor.advance()
        heights, precisions, crowding = core.fit_ridge(
            kernel, patch.points, targets[used], weights[used]
        )
        patch.heights[:], is_own = heights, np.isin(used, own)
        kept, unused = used[is_own], own[~np.isin(own, used)]
        left_out.errors[kept] = (heights / precisions[:, None])[is_own]
        left_out.precisions[kept], left_out.crowding[kept] = precisions[is_own], crowding[is_own]
        # Rows too alike to be cut apart may not all fit in.
        predicted = patch.predict(kernel, points[unused])
        left_out.errors[unused] = targets[unused] - predicted[:, :-1]
        left_out.crowding[unused] = predicted[:, -1]
        return targets[used].T @ heights * is_own.mean()

    def grow(own: np.ndarray, around: np.ndarray) -> Cut | Patch:
        runner.monitor.advance()
        count = -(-len(own) // (2 * size // 3))  # of patches
        if len(around) > size and len(own) > 3 * size // 4:
            around = nearest(own, around, 2 * len(own))
            for column, threshold in _cuts(kernel, points[own], count // 2 / count):
                is_below = points[own, column] <= threshold
                return Cut(
                    column, threshold, grow(own[is_below], around), grow(own[~is_below], around)
                )
        used = nearest(own, around, size)
        patch = Patch(points[used], np.empty((len(used), targets.shape[1])))
        jobs.append(partial(fill, patch, own, used))
        return patch

    patches = grow(np.arange(n), np.arange(n))
    return patches, left_out, np.sum(runner.map(jobs, in_process=True), axis=0)
