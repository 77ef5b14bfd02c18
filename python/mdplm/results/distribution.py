"""The predictive distribution of the response, row by row."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from mdplm.data.rows import Rows
from mdplm.data.tables import as_vector, shared_index
from mdplm.errors import interval_tails, whole_number
from mdplm.layers.stack import Passage, Stack
from mdplm.mixture.mixture import Mixture
from mdplm.running import in_threads

# Rows times draws in one piece. Each has a few terms.
_PIECE_SIZE = 100_000


class PredictiveDistribution:
    """Each method gives a result for each row, on the data's index. Work is done in pieces."""

    def __init__(self, stack: Stack, rows: Rows, index: pd.Index, has_labels: bool = False) -> None:
        self._stack, self._rows, self._family = stack, rows, stack.family
        self.index, self._has_labels = index, has_labels

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<{self._family.name} predictive distribution of {len(self)} rows>"

    @cached_property
    def _pieces(self) -> list[tuple[Passage, np.ndarray]]:
        """Some rows on their way through the stack, and their positions."""
        size = max(_PIECE_SIZE // self._stack.layers[-1].draws.count, 16)

        def reach(stack: Stack, own: np.ndarray) -> tuple[Passage, np.ndarray]:
            return stack.passage(self._rows.take(own)), own

        return in_threads(
            [
                partial(reach, stack, own[start : start + size])
                for stack, own in self._stack.routes(self._rows)
                for start in range(0, len(own) or 1, size)
            ]
        )

    def _join(self, function: Callable[[Passage, np.ndarray], np.ndarray]) -> np.ndarray:
        """The function's results have the rows on their first axis."""
        parts = np.concatenate(in_threads([partial(function, *piece) for piece in self._pieces]))
        return parts[np.argsort(np.concatenate([own for _, own in self._pieces]))]

    def _map(self, function: Callable[[Mixture, np.ndarray], np.ndarray]) -> np.ndarray:
        return self._join(lambda passage, own: function(passage.mixture(), own))

    def mean(self) -> Any:
        """The same as ``predict``."""
        means = self._join(lambda passage, _: passage.mean())
        return self._family.label(
            self._family.report(means, self._rows.response.trials), self.index
        )

    def std(self) -> Any:
        """For angles, the circular standard deviation; for classes, that of each indicator."""
        sds = self._map(lambda mixture, _: mixture.moments[1])
        return self._family.label(sds * self._family.unit, self.index)

    def quantile(self, q: Any) -> Any:
        """A Series for one probability, and a DataFrame for several.

        An angle's quantiles lie within half a turn of its circular mean, and are not wrapped.
        """
        levels = np.atleast_1d(np.asarray(q, dtype=float))
        if levels.ndim != 1 or not levels.size or not ((levels > 0) & (levels < 1)).all():
            raise ValueError(f"q must lie strictly between 0 and 1, not {q!r}")

        def solve(mixture: Mixture, _: np.ndarray) -> np.ndarray:
            values = np.column_stack([mixture.quantile(level) for level in levels])
            return self._family.decode_near(values, mixture.moments[0][:, None])

        values = self._map(solve)
        if np.ndim(q) == 0:
            return self._family.label(values[:, 0], self.index)
        return pd.DataFrame(values, self.index, levels)

    def interval(self, level: float = 0.9) -> tuple[pd.Series, pd.Series]:
        """The lower and upper ends of each row's central interval."""
        ends = self.quantile(interval_tails(level))
        return ends.iloc[:, 0].rename("lower"), ends.iloc[:, 1].rename("upper")

    def _at(self, y: Any, function: Callable[[Mixture, np.ndarray], np.ndarray]) -> Any:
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
                    [function(mixture, row) for row in grid[:, piece]]
                )
            ).T.reshape(full_shape)
        return pd.Series(result, self.index) if full_shape == (len(self),) else result

    def cdf(self, y: Any) -> Any:
        """P(Y <= y).

        ``y`` is one value, one for each row, or a grid with the rows on its last axis.
        """
        return self._at(y, Mixture.cdf)

    def logpdf(self, y: Any) -> Any:
        """The log density, or for a discrete response the log mass. ``y`` is as for ``cdf``."""
        return self._at(y, Mixture.logpdf) - np.log(self._family.unit)

    def sample(self, size: int = 1, seed: int | np.random.Generator | None = None) -> np.ndarray:
        """An array of ``size`` draws by rows. Two labels are drawn as 0 and 1."""
        size = whole_number("size", size, 0, 2**29 // max(len(self), 1))
        entropy = int(np.random.default_rng(seed).integers(2**63))
        draws = self._map(
            lambda mixture, piece: (
                mixture.sample(size, np.random.default_rng([entropy, *piece[:1]])).T
            )
        )
        return self._family.decode(draws.T)
