"""The posterior mean of a Gaussian process."""

from dataclasses import dataclass

import numpy as np

from mdplm.gp.kernel import Kernel
from mdplm.gp.patches import PATCH_ROWS, Cut, Patch, fit_patches
from mdplm.running import Monitor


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

    def at(self, points: np.ndarray) -> Kriged:
        return self._kriged(self.patches.predict(self.kernel, points))

    def _kriged(self, predicted: np.ndarray) -> Kriged:
        # A soft minimum, over the points, of the variance of a prediction from that point alone
        nearest = np.maximum(predicted[:, -1], 1e-300) ** -0.25
        return Kriged(predicted[:, :-1], np.log(self.kernel.nugget + nearest) / 2)
