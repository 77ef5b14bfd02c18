"""Random effects as the core takes them: one factor for each grouping, on a standardized scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.linalg import block_diag

from mdplm.data.random_effects import RandomTerm
from mdplm.data.rows import Rows


@dataclass(frozen=True)
class Factor:
    """``terms`` are the schema's terms with this grouping, and ``sources`` their columns of z.

    The core's regressors are ``z @ standardizer``, so its effects times that matrix's transpose are
    in the regressors' own units. ``blocks`` are the sizes of the sets of correlated effects.
    ``levels`` lists those that the layer was fitted to.

    A factor with no terms has one regressor, of zeros. It stands for groups that have no effects of
    their own, since the core's first factor is always the groups.
    """

    terms: list[int]
    sources: list[int]
    standardizer: np.ndarray
    blocks: list[int]
    levels: np.ndarray

    @property
    def size(self) -> int:
        return sum(self.blocks)

    def cells(self, rows: Rows) -> np.ndarray:
        """Each row's level, which is -1 if new, and its regressors."""
        assert rows.levels is not None and rows.z is not None
        given = rows.levels[:, self.terms[0]] if self.terms else rows.group
        levels = np.full(len(rows), -1) if given is None else places_in(self.levels, given)
        return np.column_stack([levels, rows.z[:, self.sources] @ self.standardizer])

    def settings(self, name: str, place: int, n_predictors: int) -> dict[str, object]:
        """Each of the linear predictors gets effects of its own."""
        own = {
            "level": place,
            "levels": len(self.levels),
            "columns": np.tile(place + 1 + np.arange(self.size), n_predictors),
            "predictors": np.repeat(np.arange(n_predictors), self.size),
            "blocks": [0, *accumulate(self.blocks * n_predictors)],
        }
        return {f"{name}_{key}": value for key, value in own.items()}


def places_in(known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each value's position in a sorted array, or -1."""
    place = np.minimum(np.searchsorted(known, values), len(known) - 1)
    return np.where(known[place] == values, place, -1)


def _standardizer(term: RandomTerm, z: np.ndarray) -> np.ndarray:
    """Centring would change the model, unless the effects are correlated with an intercept."""
    matrix = np.eye(z.shape[1])
    if term.is_correlated and not term.products[0]:
        matrix[0, 1:] = -z[:, 1:].mean(axis=0)
    centred = z @ matrix
    largest = np.abs(centred).max(axis=0)
    largest = np.where(largest > 4 * np.spacing(np.abs(z).max(axis=0)), largest, np.inf)
    return matrix / (largest * np.sqrt(np.mean((centred / largest) ** 2, axis=0)).clip(1e-300))


def fit_factors(terms: Sequence[RandomTerm], rows: Rows) -> list[Factor]:
    if not terms:
        return []
    assert rows.levels is not None and rows.z is not None and rows.group is not None
    edges = np.cumsum([0, *(len(term.effects) for term in terms)])
    by_grouping: dict[frozenset[str], list[int]] = {}
    for t, term in enumerate(terms):
        by_grouping.setdefault(frozenset(term.grouping.columns), []).append(t)
    factors = []
    for own in by_grouping.values():
        sources = {t: list(range(edges[t], edges[t + 1])) for t in own}
        blocks = [[len(s)] if terms[t].is_correlated else [1] * len(s) for t, s in sources.items()]
        factors.append(
            Factor(
                own,
                sum(sources.values(), []),
                block_diag(*(_standardizer(terms[t], rows.z[:, s]) for t, s in sources.items())),
                sum(blocks, []),
                np.unique(rows.levels[:, own[0]]),
            )
        )
    groups = np.unique(rows.group)
    for factor in factors:
        pairs = np.unique(rows.levels[:, factor.terms[0]] * (groups[-1] + 1) + rows.group)
        if len(pairs) == len(groups) == len(factor.levels):
            return [factor, *(other for other in factors if other is not factor)]
    return [Factor([], [], np.zeros((0, 1)), [1], groups), *factors]
