"""Rows as inputs of the Gaussian process and of its linear trend, with their gaps filled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdplm.data.rows import Rows, spaced
from mdplm.gp.kernel import LEVEL_GAP, Points
from mdplm.mixture.features import Categorical, Continuous, Feature
from mdplm.mixture.layout import Layout

IMPUTATIONS = 16
_MOST_DONORS = 1000


@dataclass(frozen=True)
class Inputs:
    """The columns are the ``features``, an indicator of a gap in each of the ``gapped`` columns of
    the rows, and the regressors of ``trend_features``, which the process does not see.
    """

    features: list[Feature]
    gapped: list[int]
    trend_features: list[Feature]

    @classmethod
    def fit(cls, layout: Layout, rows: Rows) -> "Inputs":
        features = [f for f, quiet in zip(layout.features, layout.quiet, strict=True) if not quiet]
        gaps = np.isnan(rows.x)
        patterns = {gaps[:, j].tobytes(): int(j) for j in np.flatnonzero(gaps.any(axis=0))}
        # A column that is transformed for the process can still have a straight effect.
        unseen = [
            f
            for f, quiet in zip(layout.features, layout.quiet, strict=True)
            if f.regresses and (quiet or (isinstance(f, Continuous) and not f.shares_cell))
        ]
        return cls(features, sorted(patterns.values()), unseen)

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
        caps = np.full(len(self._owners), np.inf)
        caps[list(self.n_levels)] = LEVEL_GAP
        return Points(np.ascontiguousarray(values[:, : len(caps)]), self._owners, caps)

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

        Typical is the copies' mean, or for a factor the level of the likest donor.
        """
        gaps, filled, factors = np.isnan(values).any(axis=1), values.copy(), list(self.n_levels)
        copies = self._completed(values[gaps], training)
        typical = copies[0] + (copies - copies[0]).mean(axis=0)
        typical[:, factors] = copies[0][:, factors]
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
                copies[:, gaps, j] = donors[self._nearest(values[gaps], donors, j), j].T
        return np.nan_to_num(copies, copy=False)

    def _nearest(self, values: np.ndarray, donors: np.ndarray, column: int) -> np.ndarray:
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
        used = int(np.clip(2 * np.sqrt(len(donors)), 1, min(IMPUTATIONS, len(donors))))
        return np.argsort(distances, axis=1)[:, np.arange(IMPUTATIONS) % used]
