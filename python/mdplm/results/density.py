"""The results of a mixture with no response."""

from typing import Unpack

import numpy as np
import pandas as pd

from mdplm.arguments import Roles, Seed, TableLike, lists_roles
from mdplm.data.response import Response
from mdplm.data.rows import Rows
from mdplm.errors import whole_number
from mdplm.results.base import Results


class DPMixtureResults(Results):
    """A fitted DPMixture. Methods that take ``data`` use the training rows without it."""

    def logpdf(self, data: TableLike | None = None) -> pd.Series:
        """The log predictive density of each row, with its missing values integrated out.

        Examples
        --------
        >>> mdplm.DPMixture(train[["x", "z"]]).fit(seed=1).logpdf(new).shape
        (3,)
        """
        rows, index = self._read(data, {})
        logs = self._fit.by_pieces(self._fit.layer.log_density, rows)
        return pd.Series(logs[:, 0], index, name="logpdf")

    @lists_roles
    def predict(self, data: TableLike | None = None, **roles: Unpack[Roles]) -> pd.Series:
        """Each row's most probable cluster of ``partition()``."""
        shares = self.membership(data, **roles)
        return pd.Series(shares.to_numpy().argmax(axis=1), shares.index, name="cluster")

    def sample(self, size: int = 1, seed: Seed = None) -> pd.DataFrame:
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
