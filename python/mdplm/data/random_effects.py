"""Random-effect terms: the level of each row, and the regressors whose coefficients vary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mdplm.data.covariates import Covariates, Part
from mdplm.data.formula import Bar
from mdplm.data.labels import Label, match_levels, observed_levels


@dataclass
class Grouping:
    """A grouping factor. ``labels`` has, for each of its ``columns``, that column's label in each
    level.
    """

    columns: list[str]
    labels: list[list[Label]]

    @classmethod
    def observed(cls, values: Mapping[str, pd.Series]) -> "Grouping":
        """The combinations that occur in some training columns, in the order of their levels."""
        for name, column in values.items():
            if column.isna().any():
                raise ValueError(f"the column {name!r}, which gives the groups, has missing values")
        levels = [observed_levels(column, name) for name, column in values.items()]
        codes = [match_levels(*pair)[0] for pair in zip(values.values(), levels, strict=True)]
        cells = np.unique(np.array(codes, dtype=int), axis=1)
        return cls(
            list(values), [[own[k] for k in row] for own, row in zip(levels, cells, strict=True)]
        )

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def levels(self) -> list[Label]:
        if len(self.columns) == 1:
            return self.labels[0]
        return [":".join(map(str, cell)) for cell in zip(*self.labels, strict=True)]

    def read(self, values: Mapping[str, pd.Series], n_rows: int) -> np.ndarray:
        """Each row's level, or -1 if it is new, missing, or one of its columns is absent."""
        if not all(name in values for name in self.columns):
            return np.full(n_rows, -1)
        known, given = [], []
        for name, labels in zip(self.columns, self.labels, strict=True):
            place = {label: k for k, label in enumerate(dict.fromkeys(labels))}
            known.append([place[label] for label in labels])
            given.append(np.nan_to_num(match_levels(values[name], list(place))[0], nan=-1))
        cells = pd.MultiIndex.from_arrays(np.array(given, dtype=int))
        return np.asarray(pd.MultiIndex.from_arrays(known).get_indexer(cells), dtype=np.int64)


@dataclass
class RandomTerm:
    """Each level of ``grouping`` has its own coefficient for each of ``effects``.

    ``products`` makes their regressors from the covariates; the intercept has no parts.
    In new rows, ``means`` stands in for a regressor that is missing.
    """

    grouping: Grouping
    effects: list[str]
    is_correlated: bool
    products: list[list[Part]]
    means: np.ndarray

    @property
    def name(self) -> str:
        """As lme4 prints it."""
        return self.grouping.name

    @property
    def levels(self) -> list[Label]:
        return self.grouping.levels

    def regressors(self, covariates: Covariates, x: np.ndarray) -> np.ndarray:
        z = np.hstack([covariates.product(parts, x) for parts in self.products])
        return np.where(np.isnan(z), self.means, z)


def random_term(bar: Bar, grouping: Grouping, covariates: Covariates, x: np.ndarray) -> RandomTerm:
    for j, variable in enumerate(covariates.variables):
        if variable.column in bar.effects.columns and np.isnan(x[:, j]).any():
            raise ValueError(
                f"column {variable.column!r} has missing values, which the random effects "
                f"{bar.text} cannot take; leave out those rows, or fill them in"
            )
    products = covariates.parts_of(bar.effects, x)
    if bar.effects.has_intercept:
        products.insert(0, [])
    effects = [name for parts in products for name in covariates.names(parts)]
    means = np.concatenate([covariates.product(parts, x).mean(axis=0) for parts in products])
    return RandomTerm(grouping, effects, bar.is_correlated, products, means)


def why_unidentified(grouping: Grouping, n_rows: int, is_gaussian: bool) -> str | None:
    """Why a factor's variance cannot be estimated, if it cannot."""
    if len(grouping.labels[0]) == 1:
        return f"{grouping.name!r} has only one level"
    if is_gaussian and len(grouping.labels[0]) == n_rows:
        return f"{grouping.name!r} has a level for every row, so its effects are the same as noise"
    return None


def distinct_bars(bars: Sequence[Bar]) -> list[Bar]:
    """Without repeats, such as ``(1 | a)`` beside ``(1 | a/b)``."""
    keys = [(set(bar.grouping), bar.effects) for bar in bars]
    return [bar for k, bar in enumerate(bars) if keys.index(keys[k]) == k]
