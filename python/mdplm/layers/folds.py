"""Training and validation sets. Each is made of whole units: rows, or groups."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from mdplm.data.rows import Rows
from mdplm.errors import whole_number
from mdplm.mixture.fitted import Layer

Split = tuple[np.ndarray, np.ndarray]
FEWEST_UNITS, _FEWEST_OF_MANY = 4, 100
# For the default folds: to validate on, and to use at all
_ENOUGH_VALIDATION_ROWS, _MOST_ROWS = 2000, 6000
_PUBLISHED_SETS = 10


class Splitter(Protocol):
    def split(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None) -> Iterable[Split]: ...


CrossValidation = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]


def _splits(validation_units: list[np.ndarray], unit_of_row: np.ndarray) -> list[Split]:
    masks = [np.isin(unit_of_row, units) for units in validation_units]
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]


def dealt_splits(keys: list[np.ndarray], count: int, unit_of_row: np.ndarray) -> list[Split]:
    """Units are sorted by their keys, the last first, and dealt to ``count`` folds in turn."""
    order = np.lexsort(keys)
    return _splits([order[fold::count] for fold in range(count)], unit_of_row)


def published_splits(layer: Layer, rows: Rows, rng: np.random.Generator) -> list[Split]:
    """Up to ten disjoint random sets of n / (2 E[K]) units (Lee's 3.5.15)."""
    n = layer.draws.labels.shape[1]
    if n < FEWEST_UNITS:
        return []
    size = int(np.ceil(n / (2 * layer.draws.n_clusters.mean())))
    count = min(_PUBLISHED_SETS, n // size)
    return _splits(
        list(rng.permutation(n)[: count * size].reshape(count, size)), layer.unit_of_rows(rows)
    )


def stratified_splits(
    layer: Layer, rows: Rows, rng: np.random.Generator, folds: int | None
) -> list[Split]:
    """Folds that share out each cluster of one draw, and each class (Lee's 6.4)."""
    clusters = layer.draws.labels[-1]
    n = len(clusters)
    if folds is None and n < FEWEST_UNITS:
        return []
    keys = [rng.random(n), clusters]
    if layer.outcome.family.has_labels(rows.response) and rows.group is None:
        keys.append(rows.response.y)
    units = layer.unit_of_rows(rows)
    if folds:
        return dealt_splits(keys, folds, units)
    count = min(n, 2 * int(np.clip(round(1200 / len(rows)), 2, 5)))
    needed = 2 * int(np.ceil(_ENOUGH_VALIDATION_ROWS * count / len(rows) / 2))
    is_used = rng.permutation(n) < max(n * _MOST_ROWS / len(rows), _FEWEST_OF_MANY)
    splits = dealt_splits([*keys, is_used], count, units)[:needed]
    return [
        (training[is_used[units[training]]], held[is_used[units[held]]])
        for training, held in splits
    ]


def user_splits(
    cv: CrossValidation | None, rows: Rows, used: np.ndarray
) -> list[Split] | int | None:
    """A splitter's or a list's splits, whose positions count the rows without a response too."""
    if cv is None:
        return None
    if hasattr(cv, "split") and not isinstance(cv, str):
        place = np.maximum(np.cumsum(used) - 1, 0)
        cv = cv.split(
            rows.x[place], rows.response.y[place], None if rows.group is None else rows.group[place]
        )
    elif isinstance(cv, str) or not isinstance(cv, Iterable):
        return whole_number("cv", cv, 2)
    position = np.where(used, np.cumsum(used) - 1, -1)
    splits = []
    for pair in cv:
        try:
            training, validation = (position[np.asarray(part)] for part in pair)
        except (IndexError, TypeError, ValueError):
            raise ValueError(
                "cv must give pairs of training and validation row positions"
            ) from None
        training, validation = training[training >= 0], validation[validation >= 0]
        if np.isin(validation, training).any():
            raise ValueError("cv puts a row in both the training and the validation set")
        if rows.group is not None and np.isin(rows.group[validation], rows.group[training]).any():
            raise ValueError("cv divides a group between training and validation; try GroupKFold")
        if len(training) and len(validation):
            splits.append((training, validation))
    if not splits:
        raise ValueError("cv gives no split with both training and validation rows")
    return splits
