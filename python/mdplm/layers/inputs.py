"""Rows as inputs of the Gaussian process and of its linear trend, with their gaps filled."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mdplm.data.rows import Rows, spaced
from mdplm.gp.kernel import LEVEL_GAP, Points
from mdplm.mixture.features import Categorical, Continuous, Feature
from mdplm.mixture.layout import Layout

IMPUTATIONS = 16
_MOST_DONORS, _FEW_COLUMNS = 1000, 10


def over_copies(values: np.ndarray) -> np.ndarray:
    """The mean along the first axis, rounded alike however many rows there are."""
    return values.cumsum(axis=0)[-1] / len(values)


@dataclass(frozen=True)
class Inputs:
    """The columns are the ``features``, an indicator of a gap in each of the ``gapped`` columns of
    the rows, and the regressors of ``trend_features``, which only the trend takes.

    The process also sees the trend's design times any ``index``.
    """

    features: list[Feature]
    gapped: list[int]
    trend_features: list[Feature]
    quiet: list[int] = field(default_factory=list)  # the features that show no sign of mattering
    index: np.ndarray | None = None

    @classmethod
    def fit(cls, layout: Layout, rows: Rows) -> "Inputs":
        features, gaps = layout.features, np.isnan(rows.x)
        patterns = {gaps[:, j].tobytes(): int(j) for j in np.flatnonzero(gaps.any(axis=0))}
        # A column that the process hardly sees, or sees transformed, can have a straight effect.
        straight = [
            f
            for f, quiet in zip(features, layout.quiet, strict=True)
            if f.regresses and (quiet or (isinstance(f, Continuous) and not f.shares_cell))
        ]
        quiet = np.flatnonzero(layout.quiet).tolist()
        return cls(features, sorted(patterns.values()), straight, quiet)

    def with_index(self, values: np.ndarray, trend: np.ndarray) -> "Inputs":
        """Among many columns, distance says little about the one direction that matters most."""
        if self.index is not None or len(self.features) - len(self.quiet) <= _FEW_COLUMNS:
            return self
        size = (self.design(values) @ trend).std(axis=0).mean()
        return replace(self, index=trend / (size or 1))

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
        points, owners = values[:, : len(self._owners)], self._owners
        if self.index is not None:
            points = np.hstack([points, np.einsum("ij,jk->ik", self.design(values), self.index)])
            owners = np.r_[owners, owners[-1] + 1 + np.arange(self.index.shape[1])]
        caps = np.full(len(owners), np.inf)
        caps[list(self.n_levels)] = LEVEL_GAP
        is_quiet = np.isin(np.arange(owners[-1] + 1), self.quiet)
        return Points(np.ascontiguousarray(points), owners, caps, is_quiet)

    def linear(self, values: np.ndarray) -> np.ndarray:
        return values[:, len(self._owners) :]

    def _expanded(self, values: np.ndarray) -> list[np.ndarray]:
        """Each column, or for a factor its levels' indicators."""
        return [
            np.where(np.isnan(v), v, v == LEVEL_GAP * np.arange(self.n_levels[j]))
            if j in self.n_levels
            else v
            for j, v in enumerate(values.T[:, :, None])
        ]

    def design(self, values: np.ndarray) -> np.ndarray:
        return np.hstack([np.ones((len(values), 1)), *self._expanded(values)])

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
        theirs, ours = self._expanded(donors), self._expanded(values)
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
