"""The default overfit direction d, from centred clusters whose heights are solved jointly.

The overfit model keeps half of the plain model's departure from a straight line, and refits the
rest with a cluster centred on each training row (cpp/predict/ridge.hpp). Halving matters: a plain
model has already absorbed much of its training rows' signal, and of their noise. A training row's
own value leaves its cluster out.
"""

from dataclasses import dataclass

import numpy as np

from mdplm._native import core
from mdplm.families import Family, VonMises
from mdplm.inputs.rows import Rows, spaced
from mdplm.layer.features import Feature
from mdplm.layer.fitted import Layer
from mdplm.running import Monitor
from mdplm.stacking.patches import Cut, Patch, fit_patches

_RELEASED = 0.5
_EVIDENCE_ROWS = 500
# The prior standard deviations of the log scales: about their mean, and of that mean
_SCALE_SPREAD, _MEAN_SPREAD = 1.5, 2.0


def _coordinates(features: list[Feature], rows: Rows) -> list[np.ndarray]:
    blocks = [feature.coordinates(rows.x[:, feature.source]) for feature in features]
    return blocks or [np.zeros((len(rows), 1))]


def _scales(
    points: np.ndarray,
    owners: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    monitor: Monitor,
) -> tuple[np.ndarray, float]:
    """A scale for each feature's columns, and the noise, by marginal likelihood."""
    from scipy.optimize import minimize

    count = owners.max() + 1
    usual = np.log(3 / count) / 2

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        monitor.advance()
        misfit, gradient = core.ridge_evidence(
            points * np.exp(logs[owners]), targets, np.exp(logs[-1]) / weights
        )
        shift = logs[:-1].mean() - usual
        deviations = logs[:-1] - logs[:-1].mean()
        penalty = (deviations @ deviations / _SCALE_SPREAD**2 + shift**2 / _MEAN_SPREAD**2) / 2
        pull = deviations / _SCALE_SPREAD**2 + shift / _MEAN_SPREAD**2 / count
        # Per row, so that the first step has a sensible length
        slopes = np.r_[np.bincount(owners, gradient[:-1]) + pull, gradient[-1]]
        return (misfit + penalty) * 10 / len(points), slopes * 10 / len(points)

    best = minimize(
        objective,
        np.r_[np.full(count, usual), -1.0],
        jac=True,
        method="L-BFGS-B",
        bounds=[(-6, 4)] * count + [(-12, 6)],
        options={"maxfun": 25, "ftol": 2e-4},
    ).x
    return np.exp(best[owners]), float(np.exp(best[-1]))


def _plain(family: Family, rows: Rows, mean: np.ndarray) -> np.ndarray:
    """The plain model's linear predictor, less the user's offset. Angles have no straight line."""
    plain = family.link(mean) - rows.offset
    if family.n_predictors > 1:
        return plain - plain.mean(axis=1, keepdims=True)
    return plain * (not isinstance(family, VonMises))


def _departure(line: np.ndarray, points: np.ndarray, plain: np.ndarray) -> np.ndarray:
    return plain - line[0] - np.einsum("ij,jk->ik", points, line[1:])


@dataclass
class RidgeClusters:
    """d is held within ``limit``, since the straight line would run on for ever."""

    features: list[Feature]
    origin: np.ndarray
    line: np.ndarray
    released: float  # the share of the departure from that line which is refitted
    scales: np.ndarray
    patches: Cut | Patch
    limit: np.ndarray

    @classmethod
    def fit(
        cls,
        features: list[Feature],
        layer: Layer,
        rows: Rows,
        mean: np.ndarray,
        own_mean: np.ndarray,
        monitor: Monitor,
    ) -> tuple["RidgeClusters", np.ndarray]:
        """The direction, and its values on the training rows.

        Residuals are from ``own_mean``, which knows each row's group, so as not to smooth the
        differences between groups.
        """
        blocks = _coordinates(features, rows)
        points, plain = np.hstack(blocks), _plain(layer.outcome.family, rows, mean)
        origin = points.mean(axis=0)
        points -= origin
        residuals, weights = layer.outcome.working(rows, own_mean)
        # Several classes share one weight for each row.
        shared = weights.mean(axis=1)
        residuals = residuals * weights / shared[:, None]
        shared = np.clip(shared / shared.mean(), 1e-6, 1e3)

        design = np.column_stack([np.ones(len(points)), points])
        penalty = np.diag(np.r_[0, np.ones(points.shape[1])])
        line = np.linalg.solve((design.T * shared) @ design + penalty, (design.T * shared) @ plain)
        share = _RELEASED if rows.group is None else 0.0
        released = share * _departure(line, points, plain)
        targets = residuals + released

        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        some, unit = spaced(len(points), _EVIDENCE_ROWS), np.abs(targets).max() or 1.0
        scales, noise = _scales(points[some], owners, targets[some] / unit, shared[some], monitor)
        patches, left_out = fit_patches(points * scales, targets, noise / shared, monitor)
        values = left_out - released
        return cls(
            features, origin, line, share, scales, patches, 2 * np.abs(values).max(axis=0)
        ), values

    def at(self, layer: Layer, rows: Rows, mean: np.ndarray) -> np.ndarray:
        points = np.nan_to_num(np.hstack(_coordinates(self.features, rows)) - self.origin)
        released = self.released * _departure(
            self.line, points, _plain(layer.outcome.family, rows, mean)
        )
        return np.clip(
            self.patches.predict(points * self.scales) - released, -self.limit, self.limit
        )
