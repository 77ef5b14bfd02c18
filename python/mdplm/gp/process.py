"""The posterior mean of a Gaussian process."""

from dataclasses import dataclass

import numpy as np

from mdplm._native import core
from mdplm.gp.kernel import Kernel
from mdplm.gp.linear import ridge
from mdplm.gp.patches import PATCH_ROWS, Cut, Patch, fit_patches
from mdplm.running import Monitor

# A column that the process explains to within this share of its variance keeps a slope near zero.
_SLOPE_PENALTY = 0.02


@dataclass(frozen=True)
class Kriged:
    """``isolation`` stands in for the log of the predictive standard deviation, at unit scale."""

    mean: np.ndarray
    isolation: np.ndarray


@dataclass(frozen=True)
class GaussianProcess:
    kernel: Kernel
    patches: Cut | Patch

    @classmethod
    def fit(
        cls,
        kernel: Kernel,
        points: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        monitor: Monitor,
        patch_rows: int = PATCH_ROWS,
    ) -> tuple["GaussianProcess", Kriged]:
        """The process, and its leave-one-out predictions."""
        patches, left_out = fit_patches(kernel, points, targets, weights, monitor, patch_rows)
        process = cls(kernel, patches)
        return process, process._kriged(left_out)

    @classmethod
    def fit_partially_linear(
        cls,
        kernel: Kernel,
        points: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        linear: np.ndarray,
        monitor: Monitor,
        patch_rows: int = PATCH_ROWS,
        is_sparse: bool = False,
    ) -> tuple["GaussianProcess", Kriged, np.ndarray]:
        """Also the slopes of the ``linear`` columns. The process is fitted to what they leave.

        They are Robinson's (1988): least squares, with the process taken out of both sides.
        """
        both, count = np.hstack([targets, linear]), targets.shape[1]
        process, left_out = cls.fit(kernel, points, both, weights, monitor, patch_rows)
        ours, theirs = np.hsplit(both - left_out.mean, [count])
        penalties = _SLOPE_PENALTY * weights.sum() * (linear.var(axis=0) + 1e-9)
        noise = float(np.mean(weights[:, None] * ours**2)) * is_sparse
        slopes = ridge(theirs, ours, weights, penalties, noise)
        matrix = np.vstack([np.eye(count), -slopes])
        process = cls(kernel, process.patches.combined(matrix))
        return process, Kriged(left_out.mean @ matrix, left_out.isolation), slopes

    def at(self, points: np.ndarray) -> Kriged:
        return self._kriged(self.patches.route(points, lambda p, q: p.predict(self.kernel, q)))

    def means(self, points: np.ndarray) -> np.ndarray:
        """Quicker than ``at`` for hundreds of targets."""
        return self.patches.route(
            points, lambda p, q: core.kernel_matrix(self.kernel, p.points, q) @ p.heights
        )

    def _kriged(self, predicted: np.ndarray) -> Kriged:
        # A soft minimum, over the points, of the variance of a prediction from that point alone
        nearest = np.maximum(predicted[:, -1], 1e-300) ** -0.25
        return Kriged(predicted[:, :-1], np.log(self.kernel.nugget + nearest) / 2)
