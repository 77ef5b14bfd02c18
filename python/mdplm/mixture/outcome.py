"""The core's response: standardized if its link is the identity, else with centred offsets."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mdplm.data.rows import Rows
from mdplm.data.scales import LINEAR_MARGIN, Scale, gross_values, resolution
from mdplm.families import Family, Gaussian, Normal
from mdplm.prior import Prior, settings

_LEAST_NOISE_VARIANCE = 1e-8
_REACH = 10.0
_FAR = 5.0  # standard deviations
# Beyond these, a square or an exponential would overflow.
_LARGEST_VALUE, _LARGEST_EXPONENT = 1e100, 200.0


@dataclass(frozen=True)
class Outcome:
    """A linear predictor is offset + baseline + spread * (the core's x'beta).

    In prediction, x'beta may pass the ``bounds`` of the training data by ``reach`` times their
    width times the population's odds, or under another link by ``reach`` times the odds cubed. So
    a trend that the data support goes on, and a stray few rows cannot send a prediction wild. With
    ``is_conjugate`` false, a Gaussian response goes through the core's generalized linear model.

    ``intercept_spread`` is fixed, and wide, where some responses lie far out. A spread learned from
    the other populations would pull theirs in, and leave a huge noise to explain them.
    """

    family: Family
    baseline: np.ndarray
    spread: float
    bounds: tuple[float, float]
    floor: float
    reach: float = 0.0
    is_conjugate: bool = True
    is_censored: bool = False
    intercept_spread: float | None = None

    @property
    def is_gaussian(self) -> bool:
        return isinstance(self.family, Gaussian)

    @property
    def is_standardized(self) -> bool:
        return isinstance(self.family, Normal)

    @property
    def _is_one_column(self) -> bool:
        return self.is_gaussian and self.is_conjugate

    @property
    def n_cells(self) -> int:
        return 1 if self._is_one_column else 2 + self.family.n_predictors + self.is_censored

    def _standardized(self, rows: Rows) -> np.ndarray:
        errors = (rows.response.y[:, None] - rows.response.offset) / rows.error_unit
        return np.clip((errors - self.baseline) / self.spread, -_LARGEST_VALUE, _LARGEST_VALUE)

    def cells(self, rows: Rows) -> np.ndarray:
        response = rows.response
        if self._is_one_column:
            return self._standardized(rows)
        y, offset = response.y, response.offset + self.baseline
        if self.is_standardized:
            y, offset = self._standardized(rows), np.zeros_like(offset)
        cells = [y, self.family.outcome_extra(response), offset]
        if self.is_censored:
            cells.append(np.zeros(len(y)) if response.censored is None else response.censored)
        return np.column_stack(cells)

    def margins(self, shares: np.ndarray) -> np.ndarray:
        """How far components with these shares of their draws may pass the bounds."""
        odds = shares / np.maximum(1 - shares, 1 / _LARGEST_VALUE)
        if self.is_standardized:
            return self.reach * (self.bounds[1] - self.bounds[0]) * odds
        # Under a log link, a few units would let any small population own the mean.
        # But censored rows are evidence of responses beyond the bounds.
        return np.minimum(self.reach * odds ** (1 if self.is_censored else 3), _LARGEST_EXPONENT)

    def block(self, place: int, prior: Prior) -> dict[str, Any]:
        family = self.family
        block = {"outcome": place, "floor": self.floor, "predictor_bounds": self.bounds}
        if self.intercept_spread and prior.coefficient is None:
            block["coefficient_first_spread"] = self.intercept_spread
        if self._is_one_column:
            return block | {"kind": "gaussian"} | settings("noise", prior.noise)
        offsets, tiers = place + 2 + np.arange(family.n_predictors), np.arange(family.n_shapes)
        return (
            block
            | {"kind": family.core_name, "extra": place + 1, "offsets": offsets}
            | ({"censoring": offsets[-1] + 1} if self.is_censored else {})
            | family.core_settings()
            | settings("dispersion", prior.dispersion, tiers=tiers, held_tiers=0, full=False)
        )

    def restore(self, values: np.ndarray, offset: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """The core's linear predictors or means, with the response's own units and offsets."""
        if not self.is_standardized:
            return values
        return offset + unit * (self.baseline + self.spread * values)

    def working_target(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """What a regression has to explain, on the link scale, with weights."""
        if self.is_gaussian:
            return self._standardized(rows), np.ones((len(rows), 1))
        return self.family.working(
            rows.response, self.family.inverse_link(rows.response.offset + self.baseline)
        )


def fit_outcome(family: Family, rows: Rows, prior: Prior, centre: bool, is_mixed: bool) -> Outcome:
    response, floor = rows.response, prior.response_floor
    is_censored = response.censored is not None
    if not isinstance(family, Normal):
        baseline = family.baseline(response) * centre
        floor = family.dispersion_floor(response) if floor is None else floor
        bounds = family.predictor_bounds(response, baseline)
        return Outcome(family, baseline, 1.0, bounds, floor, _REACH, is_censored=is_censored)
    values = (response.y - response.offset[:, 0]) / rows.error_unit[:, 0]
    # Gross values are fitted as they are, but the priors suit the scale of the rest.
    usual = ~gross_values(response.y)
    scale = Scale.fit(values, usual, centre)
    if floor is None:
        # At this floor no density can exceed one unit of mass for each step of the response.
        step = resolution(response.y[usual]) / scale.spread
        floor = float(np.clip(step**2 / (2 * np.pi), _LEAST_NOISE_VARIANCE, 1.0))
    ends = (np.array([values.min(), values.max()]) - scale.centre) / scale.spread
    low, high = ends + LINEAR_MARGIN / scale.sd * np.array([-1, 1])
    baseline = np.array([scale.centre])
    is_conjugate = not (is_mixed or is_censored)
    outcome = Outcome(
        family, baseline, scale.spread, (low, high), floor, _REACH, is_conjugate, is_censored
    )
    farthest = min(float(np.abs(ends).max()), _LARGEST_VALUE)
    return (
        replace(outcome, intercept_spread=farthest / 2) if centre and farthest > _FAR else outcome
    )
