"""The posterior mean of a Gaussian process."""

from dataclasses import dataclass

import numpy as np

from mdplm._native import core
from mdplm.gp.kernel import Kernel
from mdplm.gp.linear import fit_slopes
from mdplm.gp.patches import PATCH_ROWS, Cut, Patch, fit_patches
from mdplm.running import Runner

# Over several patches a leverage is approximate, and could pass 1.
_MOST_LEVERAGE = 0.8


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
        design: np.ndarray,
        owners: np.ndarray,
        runner: Runner,
        patch_rows: int = PATCH_ROWS,
        is_sparse: bool = True,
    ) -> tuple["GaussianProcess", Kriged, np.ndarray]:
        """The process, the leave-one-out predictions, and the slopes of a line beside it.

        The line is fitted by generalized least squares. Those predictions include it, and it leaves
        each row out too.
        """
        unit, width = np.abs(targets).max() or 1.0, len(owners)
        both = np.hstack([design, targets / unit])
        patches, left_out, products = fit_patches(kernel, points, both, weights, runner, patch_rows)
        slopes, covariance = fit_slopes(products, owners, len(points), is_sparse)
        matrix, unexplained = (
            unit * np.vstack([-slopes, np.eye(targets.shape[1])]),
            left_out.errors[:, :width],
        )
        leverage = left_out.precisions * np.sum((unexplained @ covariance) * unexplained, axis=1)
        errors = left_out.errors @ matrix / (1 - np.minimum(leverage, _MOST_LEVERAGE))[:, None]
        process = cls(kernel, patches.combined(matrix))
        return process, process._kriged(targets - errors, left_out.crowding), unit * slopes

    def at(self, points: np.ndarray) -> Kriged:
        predicted = self.patches.route(points, lambda p, q: p.predict(self.kernel, q))
        return self._kriged(predicted[:, :-1], predicted[:, -1])

    def means(self, points: np.ndarray) -> np.ndarray:
        """Quicker than ``at`` for hundreds of targets."""
        return self.patches.route(
            points, lambda p, q: core.kernel_matrix(self.kernel, p.points, q) @ p.heights
        )

    def _kriged(self, mean: np.ndarray, crowding: np.ndarray) -> Kriged:
        # A soft minimum, over the points, of the variance of a prediction from that point alone
        nearest = np.maximum(crowding, 1e-300) ** -0.25
        return Kriged(mean, np.log(self.kernel.nugget + nearest) / 2)
