"""The default overfit direction d, from centred clusters whose heights are solved jointly.

The overfit model keeps a quarter of the plain model's departure from a straight line, and refits
the rest with a cluster centred on each training row. It lets go of so much because a plain model
has absorbed much of its training rows' signal, and of their noise. A training row's own value
leaves its cluster out.
"""

from dataclasses import dataclass

import numpy as np

from mdplm.data.rows import Rows
from mdplm.data.scales import LINEAR_MARGIN
from mdplm.families import Family, VonMises
from mdplm.gp.patches import Profile
from mdplm.gp.smoother import Points, Smoother, best_profile
from mdplm.mixture.features import Categorical, Feature
from mdplm.mixture.fitted import Layer
from mdplm.running import Monitor

_RELEASED = 0.75
_LEVEL_GAP = np.sqrt(2)


@dataclass
class Pull:
    """d on some rows, with where they lie, and how far that is from the training rows."""

    d: np.ndarray
    points: Points
    isolation: np.ndarray


def _locate(features: list[Feature], rows: Rows) -> tuple[np.ndarray, Points]:
    """The design of a straight line, and the rows as points. Any two levels lie one gap apart."""
    design, blocks, caps = [np.ones((len(rows), 1))], [], []
    for feature in features:
        x, has_levels = rows.x[:, feature.source], isinstance(feature, Categorical)
        design.append(feature.coordinates(x))
        blocks.append(x[:, None] * _LEVEL_GAP if has_levels else design[-1])
        caps.append(_LEVEL_GAP if has_levels else np.inf)
    blocks, caps = blocks or design, caps or [np.inf]
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    return np.hstack(design), Points(np.hstack(blocks), owners, np.array(caps)[owners])


def _plain(family: Family, rows: Rows, mean: np.ndarray) -> np.ndarray:
    """The plain model's linear predictor, less the user's offset. Angles have no straight line."""
    plain = family.link(mean) - rows.response.offset
    if family.n_predictors > 1:
        return plain - plain.mean(axis=1, keepdims=True)
    return plain * (not isinstance(family, VonMises))


@dataclass
class Line:
    """A straight line, held within the limits of a layer's own lines."""

    coefficients: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, design: np.ndarray, values: np.ndarray, weights: np.ndarray) -> "Line":
        weighted, penalty = design.T * weights, np.diag(np.arange(design.shape[1]) > 0)
        coefficients = np.linalg.solve(weighted @ design + penalty, weighted @ values)
        margin = LINEAR_MARGIN * np.ptp(values, axis=0)
        return cls(coefficients, values.min(axis=0) - margin, values.max(axis=0) + margin)

    def at(self, design: np.ndarray) -> np.ndarray:
        return np.clip(np.einsum("ij,jk->ik", design, self.coefficients), self.low, self.high)


@dataclass
class RidgeClusters:
    features: list[Feature]
    line: Line
    released: float  # the share of the departure from that line which is refitted
    smoother: Smoother

    @classmethod
    def fit(
        cls,
        features: list[Feature],
        layer: Layer,
        rows: Rows,
        mean: np.ndarray,
        own_mean: np.ndarray,
        profile: Profile | int,
        monitor: Monitor,
    ) -> tuple["RidgeClusters", Pull]:
        """The direction, and its values on the training rows.

        Residuals are from ``own_mean``, which knows each row's group, so as not to smooth the
        differences between groups. A number for ``profile`` says from how many rows to learn one.
        """
        design, points = _locate(features, rows)
        plain = _plain(layer.outcome.family, rows, mean)
        residuals, weights = layer.outcome.working(rows, own_mean)
        # Several classes share one weight for each row.
        shared = weights.mean(axis=1)
        residuals = residuals * weights / shared[:, None]
        shared = np.clip(shared / shared.mean(), 1e-6, 1e3)

        line = Line.fit(design, plain, shared)
        share = _RELEASED if rows.group is None else 0.0
        released = share * (plain - line.at(design))
        data = points, residuals + released, shared
        if not isinstance(profile, Profile):
            profile = best_profile(*data, profile, monitor)
        smoother, left_out = Smoother.fit(*data, profile, monitor)
        pull = Pull(left_out.values - released, points, left_out.isolation)
        return cls(features, line, share, smoother), pull

    def at(self, family: Family, rows: Rows, mean: np.ndarray) -> Pull:
        design, points = _locate(self.features, rows)
        released = self.released * (_plain(family, rows, mean) - self.line.at(design))
        smoothed = self.smoother.at(points)
        return Pull(smoothed.values - released, points, smoothed.isolation)
