"""The results of a mixture with no response."""

from typing import Any

import numpy as np
import pandas as pd

from mdplm.data.response import Response
from mdplm.data.rows import Rows
from mdplm.errors import whole_number
from mdplm.mixture.fitted import Layer
from mdplm.results.base import Results, by_pieces


def log_density(layer: Layer, rows: Rows, by_draw: bool = False) -> np.ndarray:
    """In the data's own units: rows by one, or rows by draws."""
    logs = layer.predictor(rows.ungrouped()).log_density(by_draw)
    logs = logs.reshape(len(rows), layer.draws.count if by_draw else 1)
    for feature in layer.layout.features:
        values = rows.x[:, feature.source]
        logs += np.where(np.isnan(values), 0, feature.log_jacobian(values))[:, None]
    return logs


class DPMixtureResults(Results):
    """A fitted DPMixture. Methods that take ``data`` use the training rows without it."""

    def logpdf(self, data: Any = None) -> pd.Series:
        """The log predictive density of each row, with its missing values integrated out."""
        rows, index = self._read(data, {})
        logs = by_pieces(lambda piece: log_density(self._fit.layer, piece), rows)
        return pd.Series(logs[:, 0], index, name="logpdf")

    def predict(self, data: Any = None, **roles: Any) -> pd.Series:
        """Each row's most probable cluster of ``partition()``."""
        shares = self.membership(data, **roles)
        return pd.Series(shares.to_numpy().argmax(axis=1), shares.index, name="cluster")

    def sample(self, size: int = 1, seed: int | np.random.Generator | None = None) -> pd.DataFrame:
        """New rows from the predictive distribution."""
        layer, rng = self._fit.layer, np.random.default_rng(seed)
        layout, weights = layer.layout, layer.draws.weights
        size = whole_number("size", size, 0, 2**28 // layout.places.width)
        if size == 0:
            return self.sample(1).iloc[:0]
        components = rng.choice(len(weights), size, p=weights / weights.sum())
        blank = Rows(np.full((size, len(layout.features)), np.nan), Response.blank(size, 0))
        cells = (
            layer.predictor(blank).simulate(components, int(rng.integers(2**63))).reshape(size, -1)
        )
        columns = {
            f.column.variable.name: f.decode(cells[:, layout.places.kernel(j)])
            for j, f in enumerate(layout.features)
        }
        return pd.DataFrame(columns).infer_objects()
