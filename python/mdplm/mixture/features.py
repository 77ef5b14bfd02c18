"""How one column of the rows becomes columns of the core's table, and which kernel models them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from mdplm.data.covariates import regressor_names, regressors
from mdplm.data.rows import Column
from mdplm.data.scales import Scale, gross_values
from mdplm.prior import Prior, as_setting, settings

Average = Callable[[np.ndarray], np.ndarray]

_MANY_LEVELS = 60
_SHARED_POINTS = 32
_LEAST_FLOOR, _TIED_FLOOR, _MOST_FLOOR = 1e-4, 0.01, 0.05


@dataclass(frozen=True)
class Feature:
    """A feature's cells are its kernel's columns, then its regressors, which may be the same.

    Regressors are (raw - shift) / scale. ``points`` and ``frequencies`` are the overall
    distribution of the column, which imputes it wherever no kernel does.
    """

    column: Column
    source: int
    points: np.ndarray
    frequencies: np.ndarray
    shift: np.ndarray
    locates: bool
    regresses: bool

    @property
    def names(self) -> list[str]:
        return (
            regressor_names(self.column.variable, self.column.has_reference)
            if self.regresses
            else []
        )

    @property
    def n_extra_cells(self) -> int:
        """How many columns the kernel needs besides the regressors."""
        return 0

    def raw_regressors(self, x: np.ndarray) -> np.ndarray:
        return regressors(self.column.variable, self.column.has_reference, x)

    def regressors(self, x: np.ndarray) -> np.ndarray:
        return self.raw_regressors(x) - self.shift

    def slopes(self, x: np.ndarray) -> np.ndarray:
        """The derivative of the regressors in the raw ones."""
        return np.ones((1, len(self.names)))

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        """Columns in which distance between rows makes sense."""
        return self.regressors(x)

    def extra_cells(self, x: np.ndarray) -> np.ndarray:
        return np.empty((len(x), 0))

    def shared_block(self, places: list[int]) -> dict[str, Any]:
        cells = self.regressors(self.points)
        return {
            "kind": "shared",
            "columns": places,
            "frequencies": self.frequencies,
            "cells": cells,
        }

    def kernel_block(self, places: list[int], extra: list[int], prior: Prior) -> dict[str, Any]:
        raise NotImplementedError

    def locations(self, theta: np.ndarray) -> dict[str, np.ndarray]:
        """Where clusters lie, in the user's units, from the parameters of the kernel."""
        raise NotImplementedError

    def pooled(self, theta: np.ndarray, average: Average) -> np.ndarray:
        """The parameters that locate a mixture of some cells."""
        return average(theta)

    def decode(self, cells: np.ndarray) -> np.ndarray:
        """The user's values, from the kernel's columns."""
        return self.column.variable.decode(cells[:, 0])

    def log_jacobian(self, x: np.ndarray) -> np.ndarray | float:
        return 0.0


@dataclass(frozen=True)
class Continuous(Feature):
    """Its kernel is one Gaussian block for all such features, which the layout builds."""

    scale: Scale
    kernel_scale: Scale
    floor: float

    @property
    def shares_cell(self) -> bool:
        return self.regresses and self.scale == self.kernel_scale

    @property
    def n_extra_cells(self) -> int:
        return int(self.locates and not self.shares_cell)

    def regressors(self, x: np.ndarray) -> np.ndarray:
        return self.scale.forward(x)[:, None] * (not self.scale.is_constant)

    def slopes(self, x: np.ndarray) -> np.ndarray:
        return self.scale.derivative(x)[:, None] * (not self.scale.is_constant)

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        return self.extra_cells(x) * (not self.kernel_scale.is_constant)

    def extra_cells(self, x: np.ndarray) -> np.ndarray:
        return self.kernel_scale.forward(x)[:, None]

    def locations(self, theta: np.ndarray) -> dict[str, np.ndarray]:
        return {self.column.variable.name: self.kernel_scale.inverse(theta[..., 0])}

    def decode(self, cells: np.ndarray) -> np.ndarray:
        return self.kernel_scale.inverse(cells[:, 0])

    def log_jacobian(self, x: np.ndarray) -> np.ndarray:
        return np.log(self.kernel_scale.derivative(x))


@dataclass(frozen=True)
class Categorical(Feature):
    @property
    def n_extra_cells(self) -> int:
        return int(self.locates)

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        return regressors(self.column.variable, False, x)

    def extra_cells(self, x: np.ndarray) -> np.ndarray:
        return x[:, None]

    def kernel_block(self, places: list[int], extra: list[int], prior: Prior) -> dict[str, Any]:
        block = self.shared_block(places)
        return block | {
            "kind": "categorical",
            "columns": extra + places,
            "cells": np.column_stack([self.points, block["cells"][:, : len(places)]]),
            "smoothing": as_setting(prior.smoothing),
            "smoothing_scale": prior.smoothing_scale * len(self.points),
            "smoothing_range": (0.2, 1e5),
        }

    def locations(self, theta: np.ndarray) -> dict[str, np.ndarray]:
        names = regressor_names(self.column.variable, has_reference=False)
        return {name: np.exp(theta[..., level]) for level, name in enumerate(names)}

    def pooled(self, theta: np.ndarray, average: Average) -> np.ndarray:
        return np.log(np.maximum(average(np.exp(theta)), 1e-300))


@dataclass(frozen=True)
class Count(Feature):
    unit: float
    spread: float

    @property
    def n_extra_cells(self) -> int:
        return self.locates * (3 - self.regresses)

    def regressors(self, x: np.ndarray) -> np.ndarray:
        return super().regressors(x) / self.spread

    def slopes(self, x: np.ndarray) -> np.ndarray:
        return np.array([[1 / self.spread]])

    def extra_cells(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([x, special.gammaln(x + 1), self.regressors(x)])[
            :, : self.n_extra_cells
        ]

    def kernel_block(self, places: list[int], extra: list[int], prior: Prior) -> dict[str, Any]:
        block = {"kind": "count", "columns": extra + places, "unit": self.unit}
        return block | {"origin": self.shift, "spread": self.spread} | settings("rate", prior.count)

    def locations(self, theta: np.ndarray) -> dict[str, np.ndarray]:
        return {self.column.variable.name: self.unit * theta[..., 0]}


@dataclass(frozen=True)
class Circular(Feature):
    floor: float

    @property
    def n_extra_cells(self) -> int:
        return 2 * (self.locates and not self.regresses)

    def extra_cells(self, x: np.ndarray) -> np.ndarray:
        return self.raw_regressors(x)

    def kernel_block(self, places: list[int], extra: list[int], prior: Prior) -> dict[str, Any]:
        block = {"kind": "circular", "columns": extra + places, "floor": self.floor}
        return block | settings("concentration", prior.circular)

    def locations(self, theta: np.ndarray) -> dict[str, np.ndarray]:
        """Unwrapped around each cluster's circular mean, so that intervals make sense."""
        turns = np.exp(1j * theta[..., 0])
        centre = np.angle(turns.sum(axis=0)) % (2 * np.pi)
        angle = centre + np.angle(turns * np.exp(-1j * centre))
        return {self.column.variable.name: angle * self.column.variable.period / (2 * np.pi)}

    def pooled(self, theta: np.ndarray, average: Average) -> np.ndarray:
        return np.angle(average(np.exp(1j * theta)))

    def decode(self, cells: np.ndarray) -> np.ndarray:
        turns = np.arctan2(cells[:, 0], cells[:, 1]) / (2 * np.pi)
        return turns % 1 * self.column.variable.period

    def log_jacobian(self, x: np.ndarray) -> float:
        return float(np.log(2 * np.pi / self.column.variable.period))


def variance_floor(z: np.ndarray, prior: Prior) -> float:
    """Keeps a cluster from collapsing onto a repeated value of a standardized covariate.

    It grows with the chance that two rows tie, and with the step from a tied value to the next.
    """
    if prior.covariate_floor is not None:
        return prior.covariate_floor
    distinct, counts = np.unique(z, return_counts=True)
    if len(distinct) < 2:
        return _TIED_FLOOR
    steps = np.diff(distinct)
    nearest = np.minimum(np.r_[np.inf, steps], np.r_[steps, np.inf])
    tied = counts - 1.0
    step = np.sum(tied * nearest) / len(z)
    crowding = np.sum(tied * counts) / len(z) ** 2
    floor = _LEAST_FLOOR + _TIED_FLOOR * min(1, 20 * crowding) + (step / 2) ** 2
    return float(min(floor, _MOST_FLOOR))


def guarded(features: list[Feature]) -> list[Feature]:
    """A table with gross values in one column may have them in any, so none extrapolates far."""
    ends = [f.scale.linear for f in features if isinstance(f, Continuous)]
    if not np.isfinite(ends).any():
        return features
    return [
        replace(f, scale=f.scale.with_tails(), kernel_scale=f.kernel_scale.with_tails())
        if isinstance(f, Continuous)
        else f
        for f in features
    ]


def fit_feature(
    column: Column, source: int, x: np.ndarray, prior: Prior, centre: bool, bend: bool
) -> Feature:
    """``centre`` is False for a regression through the origin; ``bend`` allows transforms."""
    variable = column.variable
    x = x[~np.isnan(x)]
    roles = (column.locates, column.regresses)
    if variable.kind == "categorical":
        counts = np.bincount(x.astype(int), minlength=len(variable.levels)) + 0.5
        frequencies = counts / counts.sum()
        shift = frequencies[int(column.has_reference) :] * centre
        if len(counts) > _MANY_LEVELS:
            # Centring a rare level changes little, and without it their products are diagonal.
            shift = shift * (shift > 2 / _MANY_LEVELS)
        levels = np.arange(len(counts), dtype=float)
        return Categorical(
            column, source, levels, frequencies, shift, column.locates, column.regresses
        )

    x = x if x.size else np.zeros(1)
    usual = ~gross_values(x)
    # Means of equal shares of the sorted values
    points = np.array(
        [
            share.mean()
            for share in np.array_split(np.sort(x[usual]), min(_SHARED_POINTS, usual.sum()))
        ]
    )
    overall = (points, np.full(len(points), 1 / len(points)))
    if variable.kind == "circular":
        floor = variance_floor(x % variable.period * (2 * np.pi / variable.period), prior)
        return Circular(column, source, *overall, np.zeros(2), *roles, floor)
    scale = Scale.fit(x, usual, centre)
    if variable.kind == "count":
        unit = float(x[usual].mean()) + 0.1
        return Count(column, source, *overall, np.array([scale.centre]), *roles, unit, scale.spread)
    kernel_scale = scale if centre else Scale.fit(x, usual)
    if bend:
        kernel_scale = kernel_scale.symmetrized(x[usual])
    floor = variance_floor(kernel_scale.forward(x[usual]), prior) if column.locates else 0.0
    feature = Continuous(column, source, *overall, np.zeros(1), *roles, scale, kernel_scale, floor)
    # A constant says nothing about a regression's clusters, but a density must account for it.
    return (
        replace(feature, locates=False)
        if kernel_scale.is_constant and column.regresses
        else feature
    )
