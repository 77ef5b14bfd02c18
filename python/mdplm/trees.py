"""Boosted trees, which find the thresholds that a Gaussian process blurs.

Each of a few bags leaves out its own part of the rows. Those rows say when all the bags stop, and
get honest predictions. A new row gets the bags' average.
"""

from dataclasses import dataclass, replace

import numpy as np

from mdplm._native import core
from mdplm.running import Monitor

_BAGS = 4
# In trees times their rate: the least between two looks at the left-out rows, and the most in all
_LEAST_ROUND, _MOST = 0.6, 28
_PRIOR_ROWS = 2  # that pull a level's mean to the overall one


@dataclass(frozen=True)
class Trees:
    """They read the columns of the values, and then each factor's ``orders`` of its levels.

    ``factors`` has the column of each order.
    """

    centre: np.ndarray
    unit: float
    columns: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    factors: list[int]
    orders: list[np.ndarray]

    def mapped(self, slope: float, shift: np.ndarray) -> "Trees":
        return replace(self, centre=slope * self.centre + shift, unit=slope * self.unit)

    def at(self, values: np.ndarray) -> np.ndarray:
        values = _extended(values, self.factors, self.orders)
        sums = core.sum_trees(values, self.columns, self.thresholds, self.leaves)
        return self.centre + self.unit * sums.reshape(len(values), len(self.centre))


def _extended(values: np.ndarray, factors: list[int], orders: list[np.ndarray]) -> np.ndarray:
    places = [order[values[:, j].astype(int)] for j, order in zip(factors, orders, strict=True)]
    return np.column_stack([values, *places])


def _thresholds(values: np.ndarray, most: int) -> np.ndarray:
    """Midpoints that give bins of about equal size, padded with infinity."""
    distinct, counts = np.unique(values, return_counts=True)
    after = np.arange(len(distinct) - 1)
    if len(after) > most:
        quantiles = np.linspace(0, len(values), most + 2)[1:-1]
        after = np.unique(np.searchsorted(counts.cumsum()[:-2], quantiles))
    return np.r_[distinct[after] / 2 + distinct[after + 1] / 2, [np.inf] * (256 - len(after))]


def fit_trees(
    values: np.ndarray,
    n_levels: dict[int, int],
    targets: np.ndarray,
    weights: np.ndarray,
    rate: float,
    monitor: Monitor,
) -> tuple[Trees, np.ndarray]:
    """The trees, and what they predict for each row without it. A factor is given by its codes."""
    rng, (n, width) = np.random.default_rng(0), values.shape
    centre = np.average(targets, axis=0, weights=weights)
    unit = np.abs(targets - centre).max() or 1.0
    targets, weights = (targets - centre) / unit, weights / weights.mean()
    shuffled, n_fitted = rng.permutation(n), max(n - -(-n // _BAGS), 1)
    bags = np.array([np.roll(shuffled, bag * (n - n_fitted)) for bag in range(_BAGS)])

    # A bag orders a factor's levels by their means among its own rows.
    many = [j for j, count in n_levels.items() if count > 2]
    factors, read = many * _BAGS, np.tile(np.arange(width), (_BAGS, 1))
    orders: list[np.ndarray] = []
    for bag, rows in enumerate(bags[:, :n_fitted]):
        for j in many:
            codes, pulls = values[rows, j].astype(int), targets[rows, bag % len(centre)]
            sums, sizes = (np.bincount(codes, weights[rows] * v, n_levels[j]) for v in (pulls, 1))
            read[bag, j] = width + len(orders)
            orders.append(sums / (sizes + _PRIOR_ROWS))
    extended = _extended(values, factors, orders).T
    cuts = np.array([_thresholds(column, int(np.clip(np.sqrt(n), 15, 127))) for column in extended])
    binned = np.array(list(map(np.searchsorted, cuts, extended)), dtype=np.uint8)
    bins = np.array([binned[columns][:, rows] for columns, rows in zip(read, bags, strict=True)])

    residuals = np.ascontiguousarray(targets[bags].swapaxes(1, 2), dtype=np.float32)
    bag_weights, depth = weights[bags].astype(np.float32), min(round(np.log2(n + 2) / 2), 8)
    rounds: list[tuple[np.ndarray, ...]] = []
    # More rows bear larger steps.
    least, total, rate = np.inf, 0, min(rate * max(np.sqrt(n / 5000), 1), 0.3)
    while total * rate < _MOST:
        count, seed = max(round(_LEAST_ROUND / rate), total // 3), _BAGS * total
        total += count
        monitor.advance()
        grown = core.grow_trees(bins, bag_weights, residuals, n_fitted, count, depth, rate, seed)
        error = np.sum(bag_weights[:, None, n_fitted:] * residuals[:, :, n_fitted:] ** 2)
        if error >= least:
            break
        rounds, least, left_out = [*rounds, grown], error, residuals[:, :, n_fitted:].copy()

    columns, places, leaves = (
        np.hstack([part.reshape(_BAGS, -1) for part in parts])
        for parts in zip(*rounds, strict=True)
    )
    columns = np.take_along_axis(read, columns, axis=1).reshape(-1, depth)
    thresholds = cuts[columns, places.reshape(-1, depth)]
    leaves = leaves.reshape(len(columns), -1, len(centre)) / np.float32(_BAGS)
    predicted, held = np.zeros_like(targets), bags[:, n_fitted:]
    predicted[held] = targets[held] - left_out.swapaxes(1, 2)
    trees = Trees(centre, float(unit), columns, thresholds, leaves, factors, orders)
    return trees, centre + unit * predicted
