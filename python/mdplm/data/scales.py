"""Monotone maps from a column's own units to the standardized scale that the sampler works on."""

from dataclasses import dataclass, replace

import numpy as np

from mdplm.data.rows import spaced

# Towards gross values, a map is linear for this share of the usual range, and then logarithmic.
LINEAR_MARGIN = 0.5
_SOFTNESS = 0.1
# Squares of this many training ranges are still finite.
_FARTHEST = 1e100
_GROSS_GAP = 5
_LEAST_SKEWNESS = 0.75
# The lowest tenth of a normal distribution is about as long as the next four tenths.
_LONGEST_EDGE = 0.7


def gross_values(values: np.ndarray) -> np.ndarray:
    """Marks the few values that lie beyond a gap many times as wide as the range of the rest."""
    distinct = np.unique(values[~np.isnan(values)]) / 2
    flagged = np.zeros(len(values), dtype=bool)
    if len(distinct) < 8:
        return flagged
    trimmed = -(-len(distinct) // 10)
    for sign, ordered in ((1, distinct), (-1, -distinct[::-1])):
        tail = ordered[-trimmed - 1 :]
        is_gap = np.diff(tail) / _GROSS_GAP > tail[:-1] - ordered[trimmed]
        for edge in tail[:-1][is_gap]:
            beyond = sign * values / 2 > edge
            if beyond.sum() <= max(3, 0.02 * len(values)):
                flagged |= beyond
                break
    return flagged


def resolution(values: np.ndarray) -> float:
    """The typical step between distinct values, or zero for a constant."""
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    return float(np.quantile(steps, 0.5, method="lower")) if steps.size else 0.0


def _skewness(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=-1, keepdims=True)
    squares = centred * centred
    return (squares * centred).mean(axis=-1) / squares.mean(axis=-1) ** 1.5


@dataclass(frozen=True)
class Scale:
    """x -> u = (x - origin) / unit -> an optional bend -> compressed tails -> (. - mean) / sd.

    The usual training values run from 0 to 1 before and after the bend, which is
    log(1 + bend u) / log(1 + bend). A negative ``bend`` mirrors it, for skew to the left.
    The tails begin at the ends of ``linear``. Only a side with gross training values has one, which
    keeps a mistyped value from setting a slope.
    """

    origin: float
    unit: float
    bend: float = 0.0
    mean: float = 0.0
    sd: float = 1.0
    is_constant: bool = False
    linear: tuple[float, float] = (-LINEAR_MARGIN, 1 + LINEAR_MARGIN)

    @classmethod
    def fit(cls, values: np.ndarray, usual: np.ndarray, centre: bool = True) -> "Scale":
        gross, values = values[~usual], values[usual]
        if values.size == 0:
            return cls(0.0, 1.0, is_constant=True)
        low, high = float(values.min()), float(values.max())
        size = max(abs(low), abs(high))
        if not centre:
            low, high = min(low, 0), max(high, 0)
        if high - low <= 4 * np.spacing(size):
            return cls(low, size or 1.0, is_constant=True)
        linear = (
            -LINEAR_MARGIN if (gross < low).any() else -np.inf,
            1 + LINEAR_MARGIN if (gross > high).any() else np.inf,
        )
        scale = cls(low, high - low, linear=linear)
        if centre:
            return scale._standardized(values)
        rms = np.sqrt(np.mean((values / (high - low)) ** 2))
        return replace(scale, mean=-low / (high - low), sd=float(rms))

    def _standardized(self, values: np.ndarray) -> "Scale":
        bent = self._bent(values)
        return replace(self, mean=float(bent.mean()), sd=float(bent.std()))

    def with_tails(self) -> "Scale":
        """With one on each side, at most a whole range beyond the usual values."""
        return replace(self, linear=(max(self.linear[0], -1.0), min(self.linear[1], 2.0)))

    def symmetrized(self, values: np.ndarray) -> "Scale":
        """This scale with the bend that best removes the skewness of the usual ``values``."""
        if self.is_constant:
            return self
        u = (values[spaced(len(values), 2000)] - self.origin) / self.unit
        if len(np.unique(u)) < 4 or abs(skewness := float(_skewness(u))) < _LEAST_SKEWNESS:
            return self
        u = u if skewness > 0 else 1 - u
        # Skew with no sharp edge comes from a mixture of populations, which a bend would distort.
        lowest, tenth, median = np.quantile(u, [0.005, 0.1, 0.5])
        if tenth - lowest > _LONGEST_EDGE * (median - tenth):
            return self
        # Bending further than this would only isolate the lowest value, such as exact zeros.
        edge = np.quantile(u[u > u.min()], 0.02)
        bends = np.geomspace(1, max(min(4 / max(edge, 1e-12), 1e9), 2), 24)
        best = bends[np.argmin(np.abs(_skewness(np.log1p(bends[:, None] * np.maximum(u, 0)))))]
        return replace(self, bend=float(np.copysign(best, skewness)))._standardized(values)

    def _position(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            u = np.clip((x - self.origin) / self.unit, -_FARTHEST, _FARTHEST)
        return 1 - u if self.bend < 0 else u

    def _bent(self, x: np.ndarray) -> np.ndarray:
        u, bend = self._position(x), abs(self.bend)
        if bend == 0:
            return u
        u = np.sign(u) * np.log1p(bend * np.abs(u)) / np.log1p(bend)
        return 1 - u if self.bend < 0 else u

    def forward(self, x: np.ndarray) -> np.ndarray:
        u = self._bent(x)
        inside = np.clip(u, *self.linear)
        beyond = u - inside
        if (np.abs(beyond) > 0).any():
            u = inside + np.sign(beyond) * _SOFTNESS * np.log1p(np.abs(beyond) / _SOFTNESS)
        return (u - self.mean) / self.sd

    def inverse(self, z: np.ndarray) -> np.ndarray:
        u = z * self.sd + self.mean
        inside = np.clip(u, *self.linear)
        growth = np.expm1(np.minimum(np.abs(u - inside) / _SOFTNESS, 500))
        u = inside + np.sign(u - inside) * _SOFTNESS * growth
        if bend := abs(self.bend):
            u = 1 - u if self.bend < 0 else u
            u = np.sign(u) * np.expm1(np.minimum(np.abs(u) * np.log1p(bend), 500)) / bend
            u = 1 - u if self.bend < 0 else u
        return self.origin + self.unit * u

    def derivative(self, x: np.ndarray) -> np.ndarray:
        u = self._bent(x)
        slope = 1 / (1 + np.abs(u - np.clip(u, *self.linear)) / _SOFTNESS) / self.unit / self.sd
        if bend := abs(self.bend):
            slope = slope * bend / np.log1p(bend) / (1 + bend * np.abs(self._position(x)))
        return slope

    @property
    def centre(self) -> float:
        """With ``spread``, the affine map that an unbent scale is within its linear part."""
        return self.origin + self.unit * self.mean

    @property
    def spread(self) -> float:
        return self.unit * self.sd
