"""The predictive distribution of the response, row by row."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mdplm.arguments import ByRow, Seed
from mdplm.data.response import read_censoring
from mdplm.data.rows import Rows
from mdplm.data.tables import as_vector, shared_index
from mdplm.errors import interval_tails, whole_number
from mdplm.families import VonMises
from mdplm.layers.stack import Prediction, Stack
from mdplm.mixture.mixture import Mixture
from mdplm.running import Runner

# Rows times draws in one piece. Each has a few terms.
_PIECE_SIZE = 100_000
T = TypeVar("T")


class PredictiveDistribution:
    """What ``predict_distribution`` returns. Each method gives a result for each row.

    Attributes
    ----------
    index
        The data's index, which the results keep.
    """

    def __init__(
        self,
        stack: Stack,
        rows: Rows,
        index: pd.Index,
        n_jobs: int | None,
        has_labels: bool = False,
    ) -> None:
        self._stack, self._rows, self._family = stack, rows, stack.family
        self.index, self._has_labels = index, has_labels
        self._runner = Runner(n_jobs)
        self._pieces: list[Prediction] = []

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<{self._family.name} predictive distribution of {len(self)} rows>"

    def _each(self, jobs: Iterable[Callable[[], T]]) -> list[T]:
        return self._runner.map(jobs, in_process=True)

    def _join(self, function: Callable[[Prediction, slice], np.ndarray]) -> np.ndarray:
        """The function gets a piece of the rows and its place. Its results have rows first."""
        size = max(_PIECE_SIZE // max(s.predicting.draws.count for s in self._stack.stages), 16)
        self._pieces = self._pieces or self._each(
            partial(self._stack.predict, piece) for piece in self._rows.pieces(size)
        )
        return np.concatenate(
            self._each(
                partial(function, piece, slice(k * size, (k + 1) * size))
                for k, piece in enumerate(self._pieces)
            )
        )

    def _map(self, function: Callable[[Mixture, slice], np.ndarray]) -> np.ndarray:
        return self._join(lambda prediction, place: function(prediction.mixture(), place))

    def mean(self) -> ByRow:
        """The same as ``predict``."""
        means = self._join(lambda prediction, _: prediction.mean())
        reported = self._family.report(means, self._rows.response.trials)
        return self._family.label(reported, self.index)

    def std(self) -> ByRow:
        """For angles, the circular standard deviation; for classes, that of each indicator."""
        sds = self._map(lambda mixture, _: mixture.moments[1])
        return self._family.label(sds * self._family.unit, self.index)

    def quantile(self, q: ArrayLike) -> ByRow:
        """A Series for one probability, and a DataFrame for several.

        An angle's quantiles lie within half a turn of its circular mean, and are not wrapped.
        """
        levels = np.atleast_1d(np.asarray(q, dtype=float))
        if levels.ndim != 1 or not levels.size or not ((levels > 0) & (levels < 1)).all():
            raise ValueError(f"q must lie strictly between 0 and 1, not {q!r}")

        def solve(mixture: Mixture, _: slice) -> np.ndarray:
            values = mixture.quantiles(np.sort(levels))[:, levels.argsort().argsort()]
            if isinstance(self._family, VonMises):
                return self._family.decode_near(values, mixture.moments[0][:, None])
            return self._family.decode(values)

        values = self._map(solve)
        if np.ndim(q) == 0:
            return self._family.label(values[:, 0], self.index)
        return pd.DataFrame(values, self.index, levels)

    def interval(self, level: float = 0.9) -> tuple[pd.Series, pd.Series]:
        """The lower and upper ends of each row's central interval."""
        ends = self.quantile(interval_tails(level))
        return ends.iloc[:, 0].rename("lower"), ends.iloc[:, 1].rename("upper")

    def _at(
        self, y: ArrayLike, function: Callable[[Mixture, np.ndarray, slice], np.ndarray]
    ) -> ByRow:
        """``y`` broadcasts against the rows, which are its last axis."""
        shared_index(data=self.index if self._has_labels else None, y=y)
        shape = np.shape(y)
        if len(shape) == 2 and isinstance(y, pd.DataFrame):
            y, shape = as_vector(y, "y"), shape[:1]
        flat = as_vector(y, "y") if len(shape) == 1 else pd.Series(np.ravel(y))
        infinite = flat.isin([np.inf, -np.inf]).to_numpy()
        values = self._family.encode(flat.mask(infinite))
        if infinite.any():
            values = np.where(infinite, flat.to_numpy(dtype=float), values)
        try:
            full_shape = np.broadcast_shapes(shape, (len(self),))
        except ValueError:
            raise ValueError(f"y has shape {shape}, but there are {len(self)} rows") from None
        grid = np.broadcast_to(values.reshape(shape), full_shape).reshape(-1, len(self) or 1)
        if not grid.size:
            result = np.empty(full_shape)
        else:
            result = self._map(
                lambda mixture, piece: np.column_stack(
                    [function(mixture, row, piece) for row in grid[:, piece]]
                )
            ).T.reshape(full_shape)
        return pd.Series(result, self.index) if full_shape == (len(self),) else result

    def cdf(self, y: ArrayLike) -> ByRow:
        """P(Y <= y).

        ``y`` is one value, one for each row, or a grid with the rows on its last axis.
        """
        return self._at(y, lambda mixture, values, _: mixture.cdf(values))

    def sf(self, y: ArrayLike) -> ByRow:
        """P(Y > y), the survival function. ``y`` is as for ``cdf``."""
        return self._at(y, lambda mixture, values, _: mixture.sf(values))

    def logpdf(self, y: ArrayLike, censored: ArrayLike | None = None) -> ByRow:
        """The log density, or for a discrete response, or a hurdle's zero, the log mass.

        Parameters
        ----------
        y
            As for ``cdf``.
        censored
            One value, or one for each row, as the models take it. A censored row gets the log
            probability that the response is at least, or at most, ``y``.
        """
        sides = None
        if censored is not None:
            if "censored" not in self._family.accepts:
                raise ValueError(f"censored does not apply to the {self._family.name} family")
            shared_index(data=self.index if self._has_labels else None, y=y, censored=censored)
            sides = read_censoring(as_vector(censored, "censored", len(self)), "the array")

        def score(mixture: Mixture, values: np.ndarray, piece: slice) -> np.ndarray:
            return mixture.logpdf(values, None if sides is None else sides[piece])

        return self._at(y, score) - np.log(self._family.unit)

    def sample(self, size: int = 1, seed: Seed = None) -> np.ndarray:
        """An array of ``size`` draws by rows. Two labels are drawn as 0 and 1."""
        size = whole_number("size", size, 0, 2**29 // max(len(self), 1))
        entropy = int(np.random.default_rng(seed).integers(2**63))
        draws = self._map(
            lambda mixture, piece: (
                mixture.sample(size, np.random.default_rng([entropy, piece.start])).T
            )
        )
        return self._family.decode(draws.T)
