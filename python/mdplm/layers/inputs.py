"""Rows as inputs of the line, the Gaussian process and the trees, with their gaps filled."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mdplm.data.rows import Rows, spaced
from mdplm.gp.kernel import LEVEL_GAP, Points
from mdplm.mixture.features import Categorical, Continuous, Feature
from mdplm.mixture.layout import Layout

IMPUTATIONS = 16
_MOST_DONORS = 1000
# The process alone gives the effects of a factor with more levels.
_MOST_LEVELS_IN_A_LINE = 30


def over_copies(values: np.ndarray) -> np.ndarray:
    """The mean along the first axis, rounded alike however many rows there are."""
    return values.cumsum(axis=0)[-1] / len(values)


@dataclass(frozen=True)
class Inputs:
    """The columns are the ``features``, an indicator of a gap in each of the ``gapped`` columns of
    the rows, and the regressors of ``trend_features``, which only the line takes.
    """

    features: list[Feature]
    gapped: list[int]
    trend_features: list[Feature]
    quiet: list[int] = field(default_factory=list)  # the features that show no sign of mattering

    @classmethod
    def fit(cls, layout: Layout, rows: Rows) -> "Inputs":
        features, gaps = layout.features, np.isnan(rows.x)
        patterns = {gaps[:, j].tobytes(): int(j) for j in np.flatnonzero(gaps.any(axis=0))}
        # A column that the process sees transformed can have a straight effect.
        straight: list[Feature] = [
            f for f in features if isinstance(f, Continuous) and f.regresses and not f.shares_cell
        ]
        quiet = np.flatnonzero(layout.quiet).tolist()
        return cls(features, sorted(patterns.values()), straight, quiet)

    def _blocks(self, x: np.ndarray) -> list[np.ndarray]:
        blocks = [
            x[:, [f.source]] * LEVEL_GAP
            if isinstance(f, Categorical)
            else f.coordinates(x[:, f.source])
            for f in self.features
        ]
        blocks += [2.0 * np.isnan(x[:, [source]]) for source in self.gapped]
        return blocks or [np.ones((len(x), 1))]

    def read(self, rows: Rows) -> np.ndarray:
        """With NaN for what is missing."""
        trend = [f.regressors(rows.x[:, f.source]) for f in self.trend_features]
        return np.hstack(self._blocks(rows.x) + trend)

    @cached_property
    def _owners(self) -> np.ndarray:
        width = 1 + max([0, *self.gapped, *(f.source for f in self.features)])
        widths = [block.shape[1] for block in self._blocks(np.zeros((0, width)))]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def n_levels(self) -> dict[int, int]:
        """The number of levels in each column that holds a factor."""
        return {
            int(np.searchsorted(self._owners, j)): len(f.column.variable.levels)
            for j, f in enumerate(self.features)
            if isinstance(f, Categorical)
        }

    def points(self, values: np.ndarray) -> Points:
        points, owners = np.ascontiguousarray(values[:, : len(self._owners)]), self._owners
        return Points(points, owners, self.n_levels, np.isin(range(owners[-1] + 1), self.quiet))

    def _expanded(self, values: np.ndarray, column: int) -> np.ndarray:
        """A column, or for a factor its levels' indicators."""
        own = values[:, [column]]
        if column not in self.n_levels:
            return own
        return np.where(np.isnan(own), own, own == LEVEL_GAP * np.arange(self.n_levels[column]))

    def _widths(self, values: np.ndarray) -> np.ndarray:
        """How many coefficients the intercept and each column have in a line."""
        return np.array([1, *(self.n_levels.get(j, 1) for j in range(values.shape[1]))])

    def line_design(
        self, values: np.ndarray, has_slopes: bool = True
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A line's regressors, the column that owns each, and a mask of their coefficients."""
        widths = self._widths(values)
        is_used = (widths <= _MOST_LEVELS_IN_A_LINE) & has_slopes
        is_used[0] = True
        parts = [self._expanded(values, j) for j in np.flatnonzero(is_used[1:]).tolist()]
        owners = np.repeat(np.arange(is_used.sum()), widths[is_used])
        return np.hstack([np.ones((len(values), 1)), *parts]), owners, np.repeat(is_used, widths)

    def line(self, values: np.ndarray, trend: np.ndarray) -> np.ndarray:
        """Rounded alike however many rows there are."""
        firsts, factors = self._widths(values).cumsum()[:-1], list(self.n_levels)
        line = trend[0] + np.einsum(
            "ij,jk->ik", np.delete(values, factors, axis=1), trend[np.delete(firsts, factors)]
        )
        for j in factors:
            line += trend[firsts[j] + np.rint(values[:, j] / LEVEL_GAP).astype(int)]
        return line

    def filled(
        self, values: np.ndarray, training: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values with a typical one in each gap, the rows that have gaps, and their copies.

        Typical is the copies' mean, or for a factor their commonest level.
        """
        gaps, filled, factors = np.isnan(values).any(axis=1), values.copy(), list(self.n_levels)
        copies = self._completed(values[gaps], training)
        typical = copies[0] + over_copies(copies - copies[0])
        levels = copies[:, :, factors]
        commonest = (levels[:, None] == levels).sum(axis=0).argmax(axis=0)
        typical[:, factors] = np.take_along_axis(levels, commonest[None], axis=0)[0]
        filled[gaps] = typical
        return filled, gaps, copies

    def _completed(self, values: np.ndarray, training: np.ndarray) -> np.ndarray:
        """IMPUTATIONS copies of some rows, with each gap filled from a training row like its own.

        This is a hot deck. Likeness counts the columns that predict the missing one.
        """
        copies = np.repeat(values[None], IMPUTATIONS, axis=0)
        for j in np.flatnonzero(np.isnan(values).any(axis=0)).tolist():
            donors = training[~np.isnan(training[:, j])]
            donors, gaps = donors[spaced(len(donors), _MOST_DONORS)], np.isnan(values[:, j])
            if len(donors):
                copies[:, gaps, j] = self._donated(values[gaps], donors, j).T
        return np.nan_to_num(copies, copy=False)

    def _donated(self, values: np.ndarray, donors: np.ndarray, column: int) -> np.ndarray:
        theirs, ours = (
            [self._expanded(part, j) for j in range(part.shape[1])] for part in (donors, values)
        )
        missing = theirs[column] - theirs[column].mean(axis=0)
        known = np.ma.masked_invalid(np.hstack(theirs))
        centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0) + 1e-9
        known = ((known - centre) / spread).filled(0)
        asked = np.clip((np.hstack(ours) - centre) / spread, -1e3, 1e3)
        # Squared covariances, less what chance gives
        weights = np.sum((known.T @ missing / len(known)) ** 2, axis=1) / (missing.var() + 1e-300)
        weights = np.maximum(weights - 2 * missing.shape[1] / len(known), 0) * ~np.isnan(asked)
        distances = weights @ known.T**2 - 2 * (weights * np.nan_to_num(asked)) @ known.T
        # Ties, and differences of rounding, give way to one shuffled order.
        distances += 1e-6 * np.random.default_rng(0).random(len(donors))
        # Few donors must not all be used for every row.
        used = int(np.clip(2 * np.sqrt(len(donors)), 1, min(3 * IMPUTATIONS, len(donors))))
        # Quantiles of their values have less noise than a sample. Columns are paired at random.
        places = (np.random.default_rng(column).permutation(IMPUTATIONS) + 0.5) / IMPUTATIONS
        pool = np.sort(donors[np.argsort(distances, axis=1)[:, :used], column], axis=1)
        return pool[:, (places * used).astype(int)]
