"""How the covariates shift the probability of each population.

Each draw's memberships are regressed on the covariates, and a wild bootstrap adds the sampling
error of that regression. The cells' own shares would miss any shift too slight to divide one.
"""

import numpy as np
import pandas as pd

from mdplm.data.covariates import regressor_names, regressors
from mdplm.data.rows import spaced
from mdplm.mixture.clusters import Clusters

_MOST_CELLS = 40_000_000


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

    labels = clusters.unit_labels()
    labels = labels[spaced(len(labels), max(_MOST_CELLS // len(x), 40))]
    noise, tables = np.random.default_rng(0).standard_normal(labels.shape, np.float32), []
    for k in range(len(clusters.sizes)):
        members = (labels == k) - np.mean(labels == k, axis=1, keepdims=True)
        slopes = members @ solver.T
        draws = (slopes + (members - slopes @ x.T) / room * noise @ solver.T) / scales
        lower, upper = np.quantile(draws, tails, axis=0)
        table = {"cluster": k, "term": names, "estimate": slopes.mean(axis=0) / scales}
        tables.append(
            pd.DataFrame(table | {"sd": draws.std(axis=0), "lower": lower, "upper": upper})
        )
    return pd.concat(tables, ignore_index=True)
