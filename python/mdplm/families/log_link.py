"""What the families whose mean is exp(eta) share."""

import numpy as np
from scipy import special

from mdplm.data.response import Response
from mdplm.data.scales import gross_values, resolution
from mdplm.families.base import Family


class LogLink(Family):
    accepts = ("offset", "exposure", "censored")
    lowest = 0.0

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(mean, 1e-250))

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(eta)

    def baseline(self, response: Response) -> np.ndarray:
        usual = ~gross_values(response.y)
        total = response.y[usual].sum() + 0.5 * self.is_discrete
        return np.log(total) - special.logsumexp(response.offset[usual], axis=0)

    def predictor_bounds(self, response: Response, baseline: np.ndarray) -> tuple[float, float]:
        ratios = np.log(response.y + 0.5 * self.is_discrete) - response.offset[:, 0] - baseline[0]
        return min(ratios.min(), 0) - 10, max(ratios.max(), 0) + 0.5


class Positive(LogLink):
    def check(self, y: np.ndarray, trials: np.ndarray) -> None:
        if (y <= 0).any():
            other = f"hurdle_{self.name}" if y.min() == 0 else "gaussian"
            raise ValueError(
                f"{self.subject} must be positive, but has {y.min():g}; family={other!r} takes that"
            )

    def outcome_extra(self, response: Response) -> np.ndarray:
        return np.log(np.where(response.y > 0, response.y, 1))

    def dispersion_floor(self, response: Response) -> float:
        return max(resolution(np.log(response.y)) ** 2 / (2 * np.pi), 1e-6)

    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.log(response.y[:, None] / mean), np.ones_like(mean)
