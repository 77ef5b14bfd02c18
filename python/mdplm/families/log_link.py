"""What the families whose mean is exp(eta) share."""

import numpy as np
from scipy import special

from mdplm.data.response import Response
from mdplm.data.scales import gross_values
from mdplm.families.base import Family


class LogLink(Family):
    accepts = ("offset", "exposure")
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
        usual = ~gross_values(response.y)
        ratios = np.log(response.y + 0.5 * self.is_discrete) - response.offset[:, 0] - baseline[0]
        return min(ratios.min(), 0) - 10, max(ratios[usual].max(), 0) + 0.5
