"""Draws of the error of a linear trend plus a Gaussian process.

Each is a function from the process's prior, less the fit that it would get from noisy values at the
training rows. That fit has its own trend, so the line's uncertainty counts once. Each row's noise
is sized by its own left-out error, as in a sandwich estimator.
"""

from dataclasses import dataclass

import numpy as np

from mdplm.gp.linear import fit_trend
from mdplm.gp.paths import PriorPaths
from mdplm.gp.process import GaussianProcess
from mdplm.layers.inputs import Inputs
from mdplm.running import Monitor

_MOST_PATHS, _FEWEST_PATHS, _MOST_CELLS = 500, 100, 20_000_000


@dataclass(frozen=True)
class ErrorPaths:
    inputs: Inputs
    prior: PriorPaths
    scale: float
    trend: np.ndarray
    process: GaussianProcess

    @classmethod
    def draw(
        cls,
        inputs: Inputs,
        process: GaussianProcess,
        values: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        counts_trend: bool,
    ) -> "ErrorPaths":
        """Without ``counts_trend``, the linear part of the error is left to the next layer."""
        kernel, points, design = process.kernel, inputs.points(values).values, inputs.design(values)
        left_out = GaussianProcess.fit(kernel, points, targets, weights, Monitor())[1].mean
        residuals = targets - process.at(points).mean
        # A residual times its left-out error is unbiased for the noise's variance.
        noise = np.sqrt(np.abs(np.mean(residuals * (targets - left_out), axis=1, keepdims=True)))
        scale = np.sqrt(abs(np.mean(weights[:, None] * targets * residuals)) / kernel.nugget)

        rng = np.random.default_rng(0)
        count = int(np.clip(_MOST_CELLS // len(points), _FEWEST_PATHS, _MOST_PATHS))
        prior = PriorPaths.draw(kernel, inputs.n_levels, count, rng)
        truths = scale * prior.at(points)
        noisy = truths + noise * rng.normal(size=truths.shape)
        trend = fit_trend(design, noisy, weights)
        refit, _, slopes = GaussianProcess.fit_partially_linear(
            kernel, points, noisy - design @ trend, weights, inputs.linear(values), Monitor()
        )
        trend[len(trend) - len(slopes) :] += slopes
        if not counts_trend:
            trend = fit_trend(design, truths - refit.means(points), weights)
        return cls(inputs, prior, float(scale), trend, refit)

    def at(self, values: np.ndarray, n_draws: int, n_predictors: int) -> np.ndarray:
        """Draws by rows by predictors. Each path serves with both signs, and for each predictor."""
        points = self.inputs.points(values).values
        fitted = self.inputs.design(values) @ self.trend + self.process.means(points)
        paths = (self.scale * self.prior.at(points) - fitted).T
        draw = np.arange(n_draws)[:, None]
        chosen = paths[(draw // 2 + 37 * np.arange(n_predictors)) % len(paths)]
        return chosen.swapaxes(1, 2) * (-1) ** draw[:, :, None]
