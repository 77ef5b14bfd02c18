"""The default overfit direction d, from a Gaussian process around a linear trend.

The overfit model keeps a quarter of the plain model's departure from a straight line, and lets the
process refit the rest. It lets go of so much because a plain model has absorbed much of its
training rows' signal, and of their noise. On a training row, d leaves that row out.
"""

from dataclasses import dataclass

import numpy as np

from mdplm.families import VonMises
from mdplm.gp.kernel import Kernel, Points, fit_kernel
from mdplm.gp.process import GaussianProcess
from mdplm.layers.inputs import Inputs
from mdplm.layers.stack import FULL_RATE, Prediction
from mdplm.running import Monitor

_RELEASED = 0.75


@dataclass(frozen=True)
class DirectionAt:
    """d on some rows, with where they lie, and how far that is from the training rows.

    ``doubt`` is the variance of the prediction over the values that a row's gaps might hide.
    """

    d: np.ndarray
    points: Points
    isolation: np.ndarray
    doubt: np.ndarray

    def shift(self, noise_rate: float) -> np.ndarray:
        return min(noise_rate / FULL_RATE, 1) * self.d

    def overfit_predictor(self, below: Prediction, noise_rate: float) -> np.ndarray:
        return below.family.link(below.population_mean()) + self.shift(noise_rate)


def _plain(below: Prediction) -> np.ndarray:
    """The plain model's linear predictor, less the user's offset. Angles have no straight line."""
    plain = below.family.link(below.population_mean()) - below.given.response.offset
    if below.family.n_predictors > 1:
        return plain - plain.mean(axis=1, keepdims=True)
    return plain * (not isinstance(below.family, VonMises))


def fit_trend(design: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted, penalty = design.T * weights, np.diag(np.arange(design.shape[1]) > 0)
    return np.linalg.solve(weighted @ design + penalty, weighted @ values)


@dataclass(frozen=True)
class Direction:
    """The process was fitted to ``targets`` with ``weights``, at the inputs ``training``.

    ``variance`` is its prior variance, and ``trend`` has the coefficients of the straight line.
    """

    inputs: Inputs
    trend: np.ndarray
    released: float  # the share of the departure from that line which is refitted
    process: GaussianProcess
    variance: float
    training: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    trend_bounds: tuple[float, float] = (-np.inf, np.inf)  # finite in a file of format 1

    @classmethod
    def fit(
        cls, inputs: Inputs, below: Prediction, kernel: Kernel | int, monitor: Monitor
    ) -> tuple["Direction", DirectionAt]:
        """The direction, and its values on the training rows.

        Residuals are from the mean that knows each row's group, so as not to smooth the differences
        between groups. A number for ``kernel`` says from how many rows to learn one.
        """
        rows, plain = below.given, _plain(below)
        residuals, by_class = below.family.working(rows.response, below.mean())
        # Several classes share one weight for each row.
        weights = by_class.mean(axis=1)
        residuals = residuals * by_class / weights[:, None]
        weights = np.clip(weights / weights.mean(), 1e-6, 1e3)
        values = inputs.read(rows)
        filled, gaps, copies = _filled(inputs, values, values)
        design, points = inputs.design(filled), inputs.points(filled)
        trend = fit_trend(design, plain, weights)
        share = _RELEASED if rows.group is None else 0.0
        released = share * (plain - np.einsum("ij,jk->ik", design, trend))
        targets = residuals + released

        # A row with gaps is the noisier by what its imputations disagree on, which takes a first
        # fit to tell.
        trusted = weights
        for _ in range(1 + gaps.any()):
            used = kernel
            if not isinstance(used, Kernel):
                used = fit_kernel(points, targets, trusted, used, monitor)
            process, left_out = GaussianProcess.fit(used, points.values, targets, trusted, monitor)
            squares = np.mean((targets - left_out.mean) ** 2, axis=1)
            expected = np.exp(2 * left_out.isolation) + used.nugget * (1 / trusted - 1)
            variance = max(float(np.mean(squares / expected)), 1e-300)
            direction = cls(inputs, trend, share, process, variance, values, targets, trusted)
            doubt = np.zeros(len(rows))
            doubt[gaps] = direction._over_copies(copies)[1]
            noise = max(float(np.median(trusted * squares)) * 2.2, 1e-300)
            trusted = np.maximum(weights / (1 + weights * doubt / noise), 1e-6)
        return direction, DirectionAt(left_out.mean - released, points, left_out.isolation, doubt)

    def at(self, below: Prediction) -> DirectionAt:
        filled, gaps, copies = _filled(self.inputs, self.inputs.read(below.given), self.training)
        (fitted, isolation), doubt = self._refitted(filled), np.zeros(len(filled))
        fitted[gaps], doubt[gaps] = self._over_copies(copies)
        d = fitted - self.released * _plain(below)
        return DirectionAt(d, self.inputs.points(filled), isolation, doubt)

    def _refitted(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What replaces the released share of the plain model, and the rows' isolation."""
        kriged = self.process.at(self.inputs.points(values).values)
        line = np.einsum("ij,jk->ik", self.inputs.design(values), self.trend)
        return kriged.mean + self.released * np.clip(line, *self.trend_bounds), kriged.isolation

    def _over_copies(self, copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of what is refitted, and the doubt."""
        values, shape = (
            copies.reshape(-1, copies.shape[2]),
            (*copies.shape[:2], self.trend.shape[1]),
        )
        fitted = self._refitted(values)[0]
        whole = fitted + (1 - self.released) * (self.inputs.design(values) @ self.trend)
        doubt = whole.reshape(shape).var(axis=0, ddof=1).mean(axis=1)
        return fitted.reshape(shape).mean(axis=0), doubt


def _filled(
    inputs: Inputs, values: np.ndarray, training: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values with a typical value in each gap, the rows that have gaps, and their copies."""
    gaps, filled = np.isnan(values).any(axis=1), values.copy()
    copies = inputs.completed(values[gaps], training)
    filled[gaps] = inputs.typical(copies)
    return filled, gaps, copies
