"""The default overfit direction d, from a straight line, a Gaussian process and boosted trees.

Above layer 0 they refit the whole response, and d leads from the plain model to their average.
Higher up, and with groups, they smooth the residuals. On a training row, d leaves that row out.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from mdplm.families import Normal
from mdplm.gp.kernel import Kernel, Points, fit_kernel
from mdplm.gp.linear import fit_line
from mdplm.gp.process import GaussianProcess, Kriged
from mdplm.layers.inputs import Inputs, over_copies
from mdplm.layers.stack import Prediction, Step
from mdplm.layers.targets import Targets, plain_predictor
from mdplm.running import Runner
from mdplm.trees import Trees, fit_trees

_LEAST_EXCESS = 0.05  # a share of the noise that is not worth more work
_MEDIAN_SQUARE = 0.455  # of a standard normal


@dataclass(frozen=True)
class Effort:
    """The sizes of the kernel's blocks and the process's patches, and the trees' learning rate.

    At a rate of zero there are no trees.
    """

    block_rows: int
    patch_rows: int
    tree_rate: float


@dataclass(frozen=True)
class DirectionAt:
    """d on some rows, with where they lie, and how far that is from the training rows.

    It is ``smooth`` by the line and the process, and ``stepped`` by the trees. ``doubt`` is the
    variance of the prediction over the values that a row's gaps might hide, plus that of the trend
    beyond the training range.
    """

    smooth: np.ndarray
    stepped: np.ndarray
    points: Points
    isolation: np.ndarray
    doubt: np.ndarray

    def taken(self, step: Step) -> np.ndarray:
        return step.taken * (self.smooth + step.tree_share * (self.stepped - self.smooth))

    def overfit_predictor(self, below: Prediction, step: Step) -> np.ndarray:
        return below.family.link(below.population_mean()) + self.taken(step)


@dataclass(frozen=True)
class Direction:
    """The process was fitted to ``targets`` with ``weights``, at the inputs ``training``.

    ``trend`` has the coefficients of the straight line. Line plus process is multiplied by
    ``slope`` and added to ``shift``. That and the trees pass the ``bounds`` no further than the
    plain model does, since under a curved link one far row could otherwise own the mean.
    """

    inputs: Inputs
    trend: np.ndarray
    released: float  # the share of the plain model that is refitted
    process: GaussianProcess
    training: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    trend_bounds: tuple[float, float] = (-np.inf, np.inf)  # finite in a file of format 1
    trees: Trees | None = None
    slope: float = 1.0
    shift: np.ndarray | float = 0.0
    bounds: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        below: Prediction,
        kernel: Kernel | None,
        effort: Effort,
        runner: Runner,
    ) -> tuple["Direction", DirectionAt]:
        """Also its values on the training rows. Without a ``kernel``, one is learned."""
        rows, working = below.given, Targets.of(below)
        targets, weights, values = working.values, working.weights, inputs.read(rows)
        filled, gaps, copies = inputs.filled(values, values)
        points = inputs.points(filled)
        design, owners, places = inputs.line_design(filled, working.is_whole)

        # The kernel is learned around a line, as far as the rows can pin one down.
        line = design @ fit_line(design, owners, targets, weights, is_sparse=True)
        centred = targets - np.average(targets, axis=0, weights=weights)
        curved = centred + max(1 - 2 * len(owners) / len(rows), 0) * (targets - line - centred)

        def learned(trusted: np.ndarray) -> Kernel:
            return kernel or fit_kernel(points, curved, trusted, effort.block_rows, runner.monitor)

        def boosted() -> tuple[Trees, np.ndarray] | None:
            data = points.coded, points.n_levels, targets, weights
            return fit_trees(*data, effort.tree_rate, runner.monitor) if effort.tree_rate else None

        def smoothed(chosen: Kernel, trusted: np.ndarray) -> tuple["Direction", Kriged]:
            process, left_out, slopes = GaussianProcess.fit(
                chosen, points.values, targets, trusted, design, owners, runner, effort.patch_rows
            )
            trend = np.zeros((len(places), slopes.shape[1]))
            trend[places], data = slopes, (values, targets - design @ slopes, trusted)
            return cls(inputs, trend, float(working.is_whole), process, *data), left_out

        used, forest = runner.both(partial(learned, weights), boosted)
        direction, left_out = smoothed(used, weights)
        # A row with gaps is the noisier by what its imputations disagree on, which takes a first
        # fit to tell.
        doubt = np.zeros(len(rows))
        doubt[gaps] = direction._over_copies(filled[gaps], copies, left_out.mean[gaps])[1]
        squares = weights * np.mean((targets - left_out.mean) ** 2, axis=1)
        excess = weights * doubt / max(np.median(squares) / _MEDIAN_SQUARE, 1e-300)
        if excess.mean() > _LEAST_EXCESS:
            trusted = np.maximum(weights / (1 + excess), 1e-6)
            direction, left_out = smoothed(learned(trusted), trusted)

        slope, shift, smooth = working.restored(left_out.mean)
        # Where the line is not used, its intercept is.
        shift = shift + (not working.is_whole) * direction.trend[0]
        direction, stepped = replace(direction, slope=slope, shift=shift), smooth
        if forest:
            slope, shift, stepped = working.restored(forest[1])
            direction = replace(direction, trees=forest[0].mapped(slope, shift))
        ends = np.array([smooth, stepped])
        if not isinstance(below.family, Normal):
            direction = replace(direction, bounds=(ends.min() - 1, ends.max() + 1))
        smooth, stepped = ends - direction.released * plain_predictor(below)
        return direction, DirectionAt(smooth, stepped, points, left_out.isolation, doubt)

    def at(self, below: Prediction) -> DirectionAt:
        inputs = self.inputs
        filled, gaps, copies = inputs.filled(inputs.read(below.given), self.training)
        (fitted, isolation), doubt = self._smooth(filled), np.zeros(len(filled))
        fitted[gaps], doubt[gaps] = self._over_copies(filled[gaps], copies, fitted[gaps])
        beyond, points = filled - np.clip(filled, *self._range), inputs.points(filled)
        smooth = stepped = self.slope * fitted + self.shift
        if self.trees:
            # Trees are flat beyond the data, where the line must go on.
            onwards = self._line(filled) - self._line(filled - beyond)
            stepped = self.trees.at(points.coded) + self.slope * onwards
        plain, (low, high) = self.released * plain_predictor(below), self.bounds
        smooth, stepped = np.clip(
            [smooth, stepped], np.minimum(low, plain), np.maximum(high, plain)
        )
        doubt += self._trend_doubt(beyond)
        return DirectionAt(smooth - plain, stepped - plain, points, isolation, doubt)

    @cached_property
    def filled_training(self) -> np.ndarray:
        return self.inputs.filled(self.training, self.training)[0]

    @cached_property
    def _range(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each input. Every level of a factor lies within it."""
        ends = np.array([self.filled_training.min(axis=0), self.filled_training.max(axis=0)])
        ends[:, list(self.inputs.n_levels)] = [[0], [1e6]]
        return ends[0], ends[1]

    def _trend_doubt(self, beyond: np.ndarray) -> np.ndarray:
        """The process forgets the data, and a slope is as uncertain as the process is variable."""
        kernel, (low, high) = self.process.kernel, self._range
        width, beyond = (high - low)[: len(kernel.caps)], beyond[:, : len(kernel.caps)]
        beyond, rates = np.abs(beyond).clip(max=1e50), np.minimum(kernel.lengths(width), 1)
        forgotten = np.minimum(np.sum(kernel.lengths(beyond) ** 2, axis=1), 2)
        drift = np.sum((2 * beyond * rates / (width + 1e-9)) ** 2, axis=1)
        return (forgotten + drift) * self.targets.var(axis=0).mean()

    def _line(self, values: np.ndarray) -> np.ndarray:
        return self.released * np.clip(self.inputs.line(values, self.trend), *self.trend_bounds)

    def _smooth(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The line plus the process, and the rows' isolation."""
        kriged = self.process.at(self.inputs.points(values).values)
        return kriged.mean + self._line(values), kriged.isolation

    def _over_copies(
        self, typical: np.ndarray, copies: np.ndarray, at_typical: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean of the smooth part, and the doubt.

        The process is evaluated again only at the copies that it can tell from the typical row.
        """
        kernel, shape = self.process.kernel, (len(copies), *at_typical.shape)
        lines = self._line(copies.reshape(-1, copies.shape[2])).reshape(shape)
        fitted = at_typical - self._line(typical) + lines
        apart = kernel.variogram((copies - typical)[:, :, : len(kernel.caps)]).max(axis=0)
        is_apart = apart > _LEAST_EXCESS * kernel.nugget
        anew = self._smooth(copies[:, is_apart].reshape(-1, copies.shape[2]))[0]
        fitted[:, is_apart] = anew.reshape(len(copies), -1, shape[2])
        doubt = over_copies((fitted - over_copies(fitted)) ** 2).mean(axis=1)
        return over_copies(fitted), doubt * len(copies) / (len(copies) - 1)
