"""Finds rows that are copies of others, as in a bootstrap sample.

A row cannot be left out while its copy stays in, so validation would take copies for a lack of
noise. Rows that only agree by chance, as discrete data do, are not copies.
"""

import numpy as np
import pandas as pd

from mdplm.data.rows import Rows
from mdplm.layers.folds import Split

_FEWEST_DISTINCT = 20
_LEAST_EXCESS = 10


def _odds_of_a_tie(codes: np.ndarray) -> float:
    """Pairs with equal codes, over pairs whose codes are one apart."""
    values, counts = np.unique(codes, return_counts=True)
    neighbours = (counts[:-1] * counts[1:]) @ (np.diff(values) == 1)
    return float(counts @ (counts - 1) / 2 / (neighbours + 0.5))


def originals(rows: Rows) -> np.ndarray:
    """Each row's own position, or for a copy that of the first row like it.

    A chance tie in y is about as likely as a near miss, whether or not the covariates are equal.
    """
    given = [
        rows.x,
        rows.response.offset,
        rows.response.trials,
        *([] if rows.group is None else [rows.group]),
    ]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(np.column_stack(given)), index=False)
    places, ranks = pd.factorize(hashes)[0], np.unique(rows.response.y, return_inverse=True)[1]
    whole = places * (len(rows) + 1) + ranks
    is_varied = places.max(initial=0) >= _FEWEST_DISTINCT
    if is_varied and _odds_of_a_tie(whole) > _LEAST_EXCESS * _odds_of_a_tie(ranks):
        _, firsts, kinds = np.unique(whole, return_index=True, return_inverse=True)
        return firsts[kinds]
    return np.arange(len(rows))


def without_leaks(rows: Rows, splits: list[Split]) -> list[Split]:
    """Copies follow their original into a training set, and only originals are validated."""
    original, result = originals(rows), []
    for training, validation in splits:
        both = np.r_[training, validation]
        is_original = original[validation] == validation
        result.append((both[np.isin(original[both], training)], validation[is_original]))
    return result
