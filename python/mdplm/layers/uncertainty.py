"""Draws of the error of a straight line plus a Gaussian process. They stand for the trees' too.

Each is a function from the process's prior, less the fit that it would get from noisy values at the
training rows. That fit has its own line, so the line's uncertainty counts once. Each row's noise
is sized by its own left-out error, as in a sandwich estimator.
"""

from dataclasses import dataclass

import numpy as np

from mdplm.data.rows import Rows
from mdplm.gp.linear import fit_line
from mdplm.gp.patches import fit_patches
from mdplm.gp.paths import PriorPaths
from mdplm.gp.process import GaussianProcess
from mdplm.layers.direction import Direction
from mdplm.running import Runner

_MOST_PATHS, _FEWEST_PATHS, _MOST_CELLS = 500, 100, 20_000_000


@dataclass(frozen=True)
class ErrorPaths:
    direction: Direction
    prior: PriorPaths
    scale: float
    trend: np.ndarray
    process: GaussianProcess

    @classmethod
    def draw(cls, direction: Direction, counts_line: bool) -> "ErrorPaths":
        """Without ``counts_line``, the linear part of the error is left to the next layer."""
        inputs, targets, weights = direction.inputs, direction.targets, direction.weights
        values, kernel, runner = direction.filled_training, direction.process.kernel, Runner()
        points, (design, owners, places) = inputs.points(values).values, inputs.line_design(values)
        left_out = fit_patches(kernel, points, targets, weights, runner)[1].errors
        residuals = targets - direction.process.at(points).mean
        # A residual times its left-out error is unbiased for the noise's variance.
        noise = np.sqrt(np.abs(np.mean(residuals * left_out, axis=1, keepdims=True)))
        scale = np.sqrt(abs(np.mean(weights[:, None] * targets * residuals)) / kernel.nugget)

        rng = np.random.default_rng(0)
        count = int(np.clip(_MOST_CELLS // len(points), _FEWEST_PATHS, _MOST_PATHS))
        prior = PriorPaths.draw(kernel, inputs.n_levels, count, rng)
        truths = scale * prior.at(points)
        noisy = truths + noise * rng.normal(size=truths.shape)
        refit, _, slopes = GaussianProcess.fit(
            kernel, points, noisy, weights, design, owners, runner, is_sparse=False
        )
        if not counts_line:
            slopes = fit_line(design, owners, truths - refit.means(points), weights, False)
        trend = np.zeros((len(places), count))
        trend[places] = slopes
        return cls(direction, prior, float(scale), trend, refit)

    def at(self, rows: Rows, n_draws: int) -> np.ndarray:
        """Draws by rows by predictors. Each path serves with both signs, and for each predictor."""
        direction, inputs = self.direction, self.direction.inputs
        values = inputs.filled(inputs.read(rows), direction.training)[0]
        points = inputs.points(values).values
        fitted = inputs.line(values, self.trend) + self.process.means(points)
        paths = direction.slope * (self.scale * self.prior.at(points) - fitted).T
        draw = np.arange(n_draws)[:, None]
        chosen = paths[(draw // 2 + 37 * np.arange(direction.trend.shape[1])) % len(paths)]
        return chosen.swapaxes(1, 2) * (-1) ** draw[:, :, None]
