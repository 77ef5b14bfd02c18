"""A fit as ArviZ's data, for its plots and for LOO."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mdplm.data.rows import Rows
from mdplm.errors import optional_import
from mdplm.layers.fit import Fit
from mdplm.layers.stack import Prediction
from mdplm.mixture.fitted import Layer
from mdplm.mixture.sampling import MEMORY_LIMIT
from mdplm.running import Runner


def _log_likelihood(prediction: Prediction, n_draws: int) -> np.ndarray:
    """log p(y | x, draw) under all the layers, as rows by draws."""
    stage = prediction.stage
    own = _of_layer(stage.layer, prediction.seen, stage.stretch)
    own = own[:, np.arange(n_draws) * own.shape[1] // n_draws]
    return prediction.pooled_logs(own, lambda below: _log_likelihood(below, n_draws))


def _of_layer(layer: Layer, rows: Rows, stretch: float) -> np.ndarray:
    if stretch == 1 and rows.noise_scale is None:
        return layer.log_likelihoods(rows, by_row=True)
    mixture, count = layer.mixture(rows).stretched(stretch), layer.draws.count
    draw = np.searchsorted(layer.draws.starts, mixture.components, side="right") - 1
    # Terms are in order of row and then of draw, and every draw has some.
    starts = np.flatnonzero(
        np.diff(mixture.spread_out(np.arange(len(rows))) * count + draw, prepend=-1)
    )
    weights = mixture.weights / np.repeat(
        np.add.reduceat(mixture.weights, starts), np.diff(starts, append=len(draw))
    )
    by_draw = replace(mixture, starts=np.r_[starts, len(draw)], weights=weights)
    response = rows.response.take(np.repeat(np.arange(len(rows)), count))
    logs = by_draw.logpdf(response.y, response.censored)
    return logs.reshape(len(rows), count) - np.log(layer.outcome.family.unit)


def pointwise_log_likelihood(fit: Fit) -> np.ndarray:
    """Chains by draws by training rows."""
    rows, layer = fit.kept_training().rows, fit.layer
    if 8 * len(rows) * layer.draws.count > MEMORY_LIMIT:
        raise ValueError(
            "the pointwise log likelihood would not fit in memory: lower draws= or chains="
        )

    pointwise = np.empty((layer.draws.count, len(rows)))

    def fill(piece: np.ndarray) -> None:
        if layer.layout.outcome is None:
            pointwise[:, piece] = layer.log_density(rows.take(piece), by_draw=True).T
        else:
            pointwise[:, piece] = _log_likelihood(fit.left_out(piece), layer.draws.count).T

    size = max(2**17 // layer.draws.count // 64 * 64, 16)
    pieces = np.split(np.arange(len(rows)), range(size, len(rows), size))
    Runner(fit.n_jobs).map((partial(fill, piece) for piece in pieces), in_process=True)
    return pointwise.reshape(*layer.draws.n_clusters.shape, len(rows))


def to_arviz(fit: Fit, traces: dict[str, np.ndarray]) -> Any:
    arviz = optional_import("arviz", "to_arviz() needs", "arviz")
    rows = fit.kept_training().rows
    # A slash would be read as a path, and a variable cannot share its name with a dimension.
    name = (fit.schema.response or "x").replace("/", "_per_")
    name += "_" * (name in ("chain", "draw", "row", "sample"))
    groups = {
        # ArviZ keeps the name log_likelihood for the pointwise values.
        "posterior": {"joint_log_likelihood": traces.pop("log_likelihood"), **traces},
        "log_likelihood": {name: pointwise_log_likelihood(fit)},
    }
    if fit.schema.coding is not None:
        family = fit.schema.coding
        groups["observed_data"] = {
            name: rows.response.y if family.is_discrete else family.decode(rows.response.y)
        }
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, dims={name: ["row"]})
    return arviz.from_dict(groups, dims={name: ["row"]})
