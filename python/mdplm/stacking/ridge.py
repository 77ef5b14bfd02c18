"""The default overfit direction d, from centred clusters whose heights are solved jointly.

The overfit model keeps half of the plain model's departure from a straight line, and refits the
rest with a cluster centred on each training row (cpp/predict/ridge.hpp). Halving matters: a plain
model has already absorbed much of its training rows' signal, and of their noise. A training row's
own value leaves its cluster out.
"""

from dataclasses import dataclass

import numpy as np

from mdplm._native import core
from mdplm.inputs.rows import Rows, spaced
from mdplm.layer.features import Feature
from mdplm.layer.fitted import Layer
from mdplm.running import Monitor
from mdplm.stacking.patches import Cut, Patch, fit_patches

_KEPT = 0.5
_EVIDENCE_ROWS = 500
_FEWEST_ROWS = 4
# The prior standard deviations of the log scales: about their mean, and of that mean
_SCALE_SPREAD, _MEAN_SPREAD = 1.5, 2.0


def _coordinates(features: list[Feature], rows: Rows) -> list[np.ndarray]:
    return [feature.coordinates(rows.x[:, feature.source]) for feature in features]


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


@dataclass
class RidgeClusters:
    """Incomplete rows take no part, and their direction is zero."""

    features: list[Feature]
    origin: np.ndarray
    line: np.ndarray
    scales: np.ndarray
    patches: Cut | Patch | None

    @classmethod
    def fit(
        cls, features: list[Feature], layer: Layer, rows: Rows, mean: np.ndarray, monitor: Monitor
    ) -> tuple["RidgeClusters", np.ndarray]:
        """The direction, and its values on the training rows."""
        blocks = _coordinates(features, rows)
        points = np.hstack([np.empty((len(rows), 0)), *blocks])
        complete = ~np.isnan(points).any(axis=1)
        residuals, weights = layer.outcome.working(rows, mean)
        direction = cls(features, np.zeros(0), np.zeros(0), np.zeros(0), None)
        values = np.zeros_like(residuals)
        if not features or complete.sum() < _FEWEST_ROWS:
            return direction, values
        points, plain = points[complete], direction._plain(layer, rows, mean)[complete]
        # Several classes share one weight for each row.
        shared = weights.mean(axis=1)[complete]
        residuals = (residuals * weights)[complete] / shared[:, None]
        shared = np.clip(shared / shared.mean(), 1e-6, 1e3)

        direction.origin = points.mean(axis=0)
        design = np.column_stack([np.ones(len(points)), points - direction.origin])
        penalty = np.diag(np.r_[1e-9, np.ones(points.shape[1])])
        direction.line = np.linalg.solve(
            (design.T * shared) @ design + penalty, (design.T * shared) @ plain
        )
        released = direction._released(design[:, 1:], plain)
        targets = residuals + released
        unit = np.abs(targets).max() or 1.0

        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        some = spaced(len(points), _EVIDENCE_ROWS)
        direction.scales, noise = _scales(
            design[some, 1:], owners, targets[some] / unit, shared[some], monitor
        )
        direction.patches, left_out = fit_patches(
            design[:, 1:] * direction.scales, targets, noise / shared, monitor
        )
        values[complete] = left_out - released
        return direction, values

    @staticmethod
    def _plain(layer: Layer, rows: Rows, mean: np.ndarray) -> np.ndarray:
        """The plain model's linear predictor, less the user's offset.

        Angles have no straight line.
        """
        family = layer.outcome.family
        plain = family.link(mean) - rows.offset
        if family.n_predictors > 1:
            return plain - plain.mean(axis=1, keepdims=True)
        return plain * (family.name != "von_mises")

    def _released(self, centred: np.ndarray, plain: np.ndarray) -> np.ndarray:
        line = self.line[0] + np.einsum("ij,jk->ik", centred, self.line[1:])
        return (1 - _KEPT) * (plain - line)

    def at(self, layer: Layer, rows: Rows, mean: np.ndarray) -> np.ndarray:
        plain = self._plain(layer, rows, mean)
        values = np.zeros_like(plain)
        if self.patches is not None:
            centred = np.hstack(_coordinates(self.features, rows)) - self.origin
            complete = ~np.isnan(centred).any(axis=1)
            smooth = self.patches.predict(centred[complete] * self.scales)
            values[complete] = smooth - self._released(centred[complete], plain[complete])
        return values
