"""Lee's overfit direction d, from clusters centred on single training rows (his 3.5.5).

A centred cluster counts as one row, and predicts the plain model's value plus its row's residual.
The overfit model then exceeds the plain one by the noise rate times a smoother of the residuals, so
one computation serves every rate.
"""

from dataclasses import dataclass

import numpy as np

from mdplm._native import core
from mdplm.data.rows import Rows, spaced
from mdplm.mixture.fitted import Layer

_FEWEST_CENTRES, _MOST_CENTRES = 1024, 4096


@dataclass
class CentredClusters:
    centres: np.ndarray
    residuals: np.ndarray

    @classmethod
    def fit(
        cls, layer: Layer, rows: Rows, mean: np.ndarray
    ) -> tuple["CentredClusters", np.ndarray]:
        """The direction, and its values on the training rows, each of which sees its own
        cluster.
        """
        chosen = np.repeat(spaced(len(rows), _MOST_CENTRES), -(-_FEWEST_CENTRES // len(rows)))
        centres = layer.layout.encode(rows.take(chosen).without_response())[0]
        direction = cls(centres, layer.outcome.working(rows, mean)[0][chosen, 0])
        return direction, direction.at(layer, rows)

    def at(self, layer: Layer, rows: Rows) -> np.ndarray:
        predictor = layer.predictor(rows.ungrouped())
        return predictor.centred_smoother(core.Table(self.centres, None), self.residuals)[:, None]
