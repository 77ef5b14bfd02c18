"""A fit as ArviZ's data, for its plots and for LOO."""

from dataclasses import replace
from typing import Any

import numpy as np

from mdplm.data.rows import Rows
from mdplm.errors import optional_import
from mdplm.layers.fit import Fit
from mdplm.mixture.fitted import Layer
from mdplm.mixture.sampling import MEMORY_LIMIT


def pointwise_log_likelihood(layer: Layer, rows: Rows) -> np.ndarray:
    """log p(y | x, draw), as rows by draws."""
    if layer.layout.outcome is None:
        return layer.log_density(rows, by_draw=True)
    mixture, count = layer.mixture(rows), layer.draws.count
    draw = np.searchsorted(layer.draws.starts, mixture.components, side="right") - 1
    # Terms are in order of row and then of draw, and every draw has some.
    starts = np.flatnonzero(
        np.diff(mixture.spread_out(np.arange(len(rows))) * count + draw, prepend=-1)
    )
    weights = mixture.weights / np.repeat(
        np.add.reduceat(mixture.weights, starts), np.diff(starts, append=len(draw))
    )
    by_draw = replace(mixture, starts=np.r_[starts, len(draw)], weights=weights)
    return by_draw.logpdf(np.repeat(rows.response.y, count)).reshape(len(rows), count) - np.log(
        layer.outcome.family.unit
    )


def to_arviz(fit: Fit, traces: dict[str, np.ndarray]) -> Any:
    arviz = optional_import("arviz", "to_arviz() needs", "arviz")
    rows = fit.stack.through(fit.focus).predict(fit.kept_training().rows).seen
    layer = fit.layer
    if 8 * len(rows) * layer.draws.count > MEMORY_LIMIT:
        raise ValueError(
            "the pointwise log likelihood would not fit in memory: lower draws= or chains="
        )
    pointwise = fit.by_pieces(lambda piece: pointwise_log_likelihood(layer, piece), rows, 256)
    # A slash would be read as a path, and a variable cannot share its name with a dimension.
    name = (fit.schema.response or "x").replace("/", "_per_")
    name += "_" * (name in ("chain", "draw", "row", "sample"))
    groups = {
        # ArviZ keeps the name log_likelihood for the pointwise values.
        "posterior": {"joint_log_likelihood": traces.pop("log_likelihood"), **traces},
        "log_likelihood": {name: pointwise.T.reshape(*layer.draws.n_clusters.shape, len(rows))},
    }
    if fit.schema.coding is not None:
        family = fit.schema.coding
        groups["observed_data"] = {
            name: rows.response.y if family.is_discrete else family.decode(rows.response.y)
        }
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, dims={name: ["row"]})
    return arviz.from_dict(groups, dims={name: ["row"]})
