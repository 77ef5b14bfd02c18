"""The default overfit direction d, from a Gaussian process around a linear trend.

The overfit model keeps a quarter of the plain model's departure from a straight line, and lets the
process refit the rest. It lets go of so much because a plain model has absorbed much of its
training rows' signal, and of their noise. On a training row, d leaves that row out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdplm.data.rows import Rows
from mdplm.families import Multinomial, VonMises
from mdplm.gp.kernel import Kernel, Points, fit_kernel
from mdplm.gp.linear import fit_trend
from mdplm.gp.process import GaussianProcess
from mdplm.layers.inputs import Inputs, over_copies
from mdplm.layers.stack import Prediction, Step
from mdplm.layers.uncertainty import ErrorPaths
from mdplm.running import Monitor

_RELEASED = 0.75


@dataclass(frozen=True)
class DirectionAt:
    """d on some rows, with where they lie, and how far that is from the training rows.

    ``doubt`` is the variance of the prediction over the values that a row's gaps might hide, plus
    that of the trend beyond the training range.
    """

    d: np.ndarray
    points: Points
    isolation: np.ndarray
    doubt: np.ndarray

    def overfit_predictor(self, below: Prediction, step: Step) -> np.ndarray:
        return below.family.link(below.population_mean()) + step.taken * self.d


def _plain(below: Prediction) -> np.ndarray:
    """The plain model's linear predictor, less the user's offset. Angles have no straight line."""
    plain = below.family.link(below.population_mean()) - below.given.response.offset
    if isinstance(below.family, Multinomial):
        return plain - plain.mean(axis=1, keepdims=True)
    return plain * (not isinstance(below.family, VonMises))


@dataclass(frozen=True)
class Direction:
    """The process was fitted to ``targets`` with ``weights``, at the inputs ``training``.

    ``trend`` has the coefficients of the straight line.
    """

    inputs: Inputs
    trend: np.ndarray
    released: float  # the share of the departure from that line which is refitted
    process: GaussianProcess
    training: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    trend_bounds: tuple[float, float] = (-np.inf, np.inf)  # finite in a file of format 1

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        below: Prediction,
        kernel: Kernel | None,
        block_rows: int,
        monitor: Monitor,
    ) -> tuple["Direction", DirectionAt]:
        """The direction, and its values on the training rows.

        Residuals are from the mean that knows each row's group, so as not to smooth the differences
        between groups. Without a ``kernel``, one is learned. The cost of a row is the square of
        ``block_rows``.
        """
        rows, plain = below.given, _plain(below)
        residuals, by_class = below.family.working(rows.response, below.mean())
        # Several classes share one weight for each row.
        weights = by_class.mean(axis=1)
        residuals = residuals * by_class / weights[:, None]
        weights = np.clip(weights / weights.mean(), 1e-6, 1e3)
        values = inputs.read(rows)
        filled, gaps, copies = inputs.filled(values, values)
        design = inputs.design(filled)
        trend = fit_trend(design, plain, weights, is_sparse=True)
        inputs = inputs.with_index(filled, trend)
        points = inputs.points(filled)
        share = _RELEASED if rows.group is None else 0.0
        released = share * (plain - np.einsum("ij,jk->ik", design, trend))
        targets = residuals + released
        # With groups, the next layer fits every slope afresh.
        linear = inputs.linear(filled) if share else filled[:, :0]

        # A row with gaps is the noisier by what its imputations disagree on, which takes a first
        # fit to tell.
        trusted = weights
        for _ in range(1 + gaps.any()):
            used = kernel or fit_kernel(points, targets, trusted, block_rows, monitor)
            process, left_out, slopes = GaussianProcess.fit_partially_linear(
                used,
                points.values,
                targets,
                trusted,
                linear,
                monitor,
                2 * block_rows,
                is_sparse=True,
            )
            shift, line = np.einsum("ij,jk->ik", linear, slopes), trend.copy()
            line[len(line) - len(slopes) :] += slopes / _RELEASED
            direction = cls(inputs, line, share, process, values, targets - shift, trusted)
            squares = np.mean((direction.targets - left_out.mean) ** 2, axis=1)
            doubt = np.zeros(len(rows))
            doubt[gaps] = direction._over_copies(copies)[1]
            noise = max(float(np.median(trusted * squares)) * 2.2, 1e-300)
            trusted = np.maximum(weights / (1 + weights * doubt / noise), 1e-6)
        return direction, DirectionAt(
            left_out.mean + shift - released, points, left_out.isolation, doubt
        )

    def at(self, below: Prediction) -> DirectionAt:
        filled, gaps, copies = self.inputs.filled(self.inputs.read(below.given), self.training)
        (fitted, isolation), doubt = self._refitted(filled), np.zeros(len(filled))
        fitted[gaps], doubt[gaps] = self._over_copies(copies)
        d, points = fitted - self.released * _plain(below), self.inputs.points(filled)
        return DirectionAt(d, points, isolation, doubt + self._trend_doubt(points))

    @cached_property
    def _range(self) -> tuple[np.ndarray, np.ndarray]:
        values = self.inputs.points(self.inputs.filled(self.training, self.training)[0]).values
        return values.min(axis=0), values.max(axis=0)

    def _trend_doubt(self, points: Points) -> np.ndarray:
        """The process forgets the data, and a slope is as uncertain as the process is variable."""
        low, high = self._range
        beyond = np.abs(points.values - np.clip(points.values, low, high)).clip(max=1e50)
        rates = np.minimum(self.process.kernel.lengths(high - low), 1) / (high - low + 1e-9)
        forgotten = np.minimum(np.sum(self.process.kernel.lengths(beyond) ** 2, axis=1), 2)
        drift = np.sum((2 * beyond * rates) ** 2, axis=1)
        return (forgotten + drift) * self.targets.var(axis=0).mean()

    @cached_property
    def _error_paths(self) -> ErrorPaths:
        values = self.inputs.filled(self.training, self.training)[0]
        data = values, self.targets, self.weights
        return ErrorPaths.draw(self.inputs, self.process, *data, counts_trend=self.released > 0)

    def errors(self, rows: Rows, n_draws: int) -> np.ndarray:
        """Draws of the overfit model's error on the link scale."""
        values = self.inputs.filled(self.inputs.read(rows), self.training)[0]
        return self._error_paths.at(values, n_draws, self.trend.shape[1])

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
        line = np.einsum("ij,jk->ik", self.inputs.design(values), self.trend)
        whole = (fitted + (1 - self.released) * line).reshape(shape)
        doubt = over_copies((whole - over_copies(whole)) ** 2).mean(axis=1)
        return over_copies(fitted.reshape(shape)), doubt * len(copies) / (len(copies) - 1)
