"""The training and test positions that every model of a comparison gets."""

from typing import Any

import numpy as np

from mdplm.comparison.problem import Problem
from mdplm.errors import whole_number
from mdplm.layers.folds import Split, dealt_splits, user_splits

FOLDS, REPEATS = 5, 2


def _dealt(problem: Problem, count: int, by_group: bool, rng: np.random.Generator) -> list[Split]:
    rows = problem.data.rows
    units = rows.group if by_group and rows.group is not None else np.arange(len(rows))
    sizes = np.bincount(units)
    if count > len(sizes):
        kind = "groups" if by_group else "rows"
        raise ValueError(f"cv asks for {count} folds, but there are only {len(sizes)} {kind}")
    keys = [rng.random(len(sizes))]
    if rows.group is not None and not by_group:
        keys.append(rng.permutation(rows.group.max() + 1)[rows.group])
    if problem.has_classes:
        keys.append(np.bincount(units, rows.response.y) / sizes)
    return dealt_splits(keys, count, units)


def make_splits(
    problem: Problem, cv: Any, repeats: int | None, by_group: bool, rng: np.random.Generator
) -> list[Split]:
    rows = problem.data.rows
    if by_group and rows.group is None:
        raise ValueError("by_group needs groups=, or a random effect in the formula")
    splits = user_splits(cv, rows if by_group else rows.ungrouped(), problem.used) or FOLDS
    if isinstance(splits, list):
        if repeats is not None:
            raise ValueError("repeats goes with a number of folds, not with given splits")
        return splits
    repeats = REPEATS if repeats is None else whole_number("repeats", repeats, 1, 1000)
    return [split for _ in range(repeats) for split in _dealt(problem, splits, by_group, rng)]
