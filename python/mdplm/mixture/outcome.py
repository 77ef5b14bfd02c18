"""The response as the core sees it: standardized if Gaussian, otherwise with centred offsets."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mdplm.data.rows import Rows
from mdplm.data.scales import LINEAR_MARGIN, Scale, gross_values, resolution
from mdplm.families import Family, Gaussian
from mdplm.prior import Prior, settings

_LEAST_NOISE_VARIANCE = 1e-8


@dataclass(frozen=True)
class Outcome:
    """A linear predictor is offset + baseline + spread * (the core's x'beta).

    A Gaussian response is held within ``limits`` of its offset, which only gross outliers reach.
    """

    family: Family
    baseline: np.ndarray
    spread: float
    bounds: tuple[float, float]
    floor: float
    limits: tuple[float, float] = (-np.inf, np.inf)
    overall_sd: float = 1.0
    n_gross: int = 0

    @property
    def is_gaussian(self) -> bool:
        return isinstance(self.family, Gaussian)

    @property
    def n_cells(self) -> int:
        return 1 if self.is_gaussian else 2 + self.family.n_predictors

    def cells(self, rows: Rows) -> np.ndarray:
        if self.is_gaussian:
            held = np.clip(
                (rows.response.y[:, None] - rows.response.offset) / rows.error_unit, *self.limits
            )
            return (held - self.baseline) / self.spread
        return np.column_stack(
            [
                rows.response.y,
                self.family.outcome_extra(rows.response),
                rows.response.offset + self.baseline,
            ]
        )

    def block(self, place: int, prior: Prior) -> dict[str, Any]:
        block = {
            "kind": self.family.name,
            "outcome": place,
            "floor": self.floor,
            "predictor_bounds": self.bounds,
        }
        if self.is_gaussian:
            return block | settings("noise", prior.noise)
        block |= {"extra": place + 1, "offsets": np.arange(place + 2, place + self.n_cells)}
        return block | settings("dispersion", prior.dispersion, tiers=0, held_tiers=0, full=False)

    def restore(self, values: np.ndarray, offset: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """The core's linear predictors or means, with the response's own units and offsets."""
        if not self.is_gaussian:
            return values
        return offset + unit * (self.baseline + self.spread * values)

    def working_target(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """What a regression has to explain, on the link scale, with weights."""
        if self.is_gaussian:
            return self.cells(rows), np.ones((len(rows), 1))
        return self.family.working(
            rows.response, self.family.inverse_link(rows.response.offset + self.baseline)
        )


def stray_responses(values: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Gross values of a response, unless they lie together in x and so form a population."""
    gross = gross_values(values)
    flagged = np.flatnonzero(gross)
    if len(flagged) < 2 or x.shape[1] == 0:
        return gross
    scaled = np.column_stack(
        [Scale.fit(column, ~np.isnan(column)).forward(column) for column in x.T]
    )
    scaled = np.nan_to_num(scaled)
    together = []
    for row in flagged[:20]:
        distances = np.sum((scaled - scaled[row]) ** 2, axis=1)
        distances[row] = np.inf
        together.append(gross[distances == distances.min()].mean())
    return gross if np.mean(together) <= 0.5 else np.zeros_like(gross)


def fit_outcome(family: Family, rows: Rows, prior: Prior, centre: bool) -> Outcome:
    if not isinstance(family, Gaussian):
        baseline = family.baseline(rows.response) * centre
        floor = (
            family.dispersion_floor(rows.response)
            if prior.response_floor is None
            else prior.response_floor
        )
        return Outcome(
            family, baseline, 1.0, family.predictor_bounds(rows.response, baseline), floor
        )
    values = (rows.response.y - rows.response.offset[:, 0]) / rows.error_unit[:, 0]
    stray = stray_responses(rows.response.y, rows.x)
    scale, overall = Scale.fit(values, ~stray, centre), Scale.fit(rows.response.y, ~stray)
    low, high = scale.origin, scale.origin + scale.unit * (not scale.is_constant)
    limits = (low - LINEAR_MARGIN * (high - low), high + LINEAR_MARGIN * (high - low))
    # At this floor no cluster's density can exceed one unit of mass for each step of the response.
    step = resolution(rows.response.y[~stray]) / scale.spread
    floor = float(np.clip(step**2 / (2 * np.pi), _LEAST_NOISE_VARIANCE, 1.0))
    return Outcome(
        family,
        np.array([scale.centre]),
        scale.spread,
        ((limits[0] - scale.centre) / scale.spread, (limits[1] - scale.centre) / scale.spread),
        floor if prior.response_floor is None else prior.response_floor,
        limits,
        overall.spread,
        int(stray.sum()),
    )
