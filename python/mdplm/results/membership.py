"""How the covariates shift the probability of each population.

Each draw's memberships are regressed on the covariates, and a wild bootstrap adds the sampling
error of that regression. The cells' own shares would miss any shift too slight to divide one.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mdplm.data.covariates import regressor_names, regressors
from mdplm.data.rows import spaced
from mdplm.mixture.clusters import Clusters

_MOST_CELLS, _PIECE_CELLS = 40_000_000, 500_000


def membership_effects(clusters: Clusters, tails: list[float]) -> pd.DataFrame:
    names, blocks = [], [np.empty((len(clusters.rows), 0))]
    for feature in clusters.layer.layout.features:
        if feature.locates or feature.regresses:
            names += regressor_names(feature.column.variable, True)
            blocks.append(
                regressors(feature.column.variable, True, clusters.rows.x[:, feature.source])
            )
    x = pd.DataFrame(np.hstack(blocks)).groupby(clusters.units).mean()
    x = (x - x.mean()).fillna(0).to_numpy()
    scales = np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), np.inf)
    solver, x = np.linalg.pinv(x / scales), x / scales
    room = np.sqrt(np.maximum(1 - 1 / len(x) - np.einsum("ij,ji->i", x, solver), 1e-8))

    labels, rng = clusters.unit_labels(), np.random.default_rng(0)
    labels = labels[spaced(len(labels), max(_MOST_CELLS // len(x), 40))]

    def bootstrapped(some: np.ndarray) -> Iterator[np.ndarray]:
        noise = rng.standard_normal(some.shape, np.float32) / room
        for k in range(len(clusters.sizes)):
            members = (some == k) - np.mean(some == k, axis=1, keepdims=True)
            own = members @ solver.T
            yield np.array([own, own + (members - own @ x.T) * noise @ solver.T]) / scales

    pieces = np.array_split(labels, min(labels.size // _PIECE_CELLS + 1, len(labels)))
    tables, found = [], np.concatenate([list(bootstrapped(some)) for some in pieces], axis=2)
    for k, (slopes, draws) in enumerate(found):
        lower, upper = np.quantile(draws, tails, axis=0)
        table = {"cluster": k, "term": names, "estimate": slopes.mean(axis=0)}
        tables.append(
            pd.DataFrame(table | {"sd": draws.std(axis=0), "lower": lower, "upper": upper})
        )
    return pd.concat(tables, ignore_index=True)
