"""y ~ Gamma with mean exp(eta) and shape phi."""

import numpy as np
from scipy import special

from mdplm.data.response import Response
from mdplm.data.scales import resolution
from mdplm.families.base import Terms
from mdplm.families.log_link import LogLink


class Gamma(LogLink):
    name = "gamma"
    noise_name = "shape"

    def check(self, y: np.ndarray, trials: np.ndarray) -> None:
        if (y <= 0).any():
            raise ValueError(f"{self.subject} must be positive, but has {y.min():g}")

    def outcome_extra(self, response: Response) -> np.ndarray:
        return np.log(np.where(response.y > 0, response.y, 1))

    def dispersion_floor(self, response: Response) -> float:
        return max(resolution(np.log(response.y)) ** 2 / (2 * np.pi), 1e-6)

    def working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.log(response.y[:, None] / mean), np.ones_like(mean)

    def variance(self, terms: Terms) -> np.ndarray:
        return np.exp(2 * terms.eta[:, 0]) / terms.phi

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        positive = np.where(y > 0, y, 1)
        log_scaled = np.log(positive * terms.phi) - terms.eta[:, 0]
        density = terms.phi * log_scaled - np.exp(log_scaled) - special.gammaln(terms.phi)
        return np.where(y > 0, density - np.log(positive), -np.inf)

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.gammainc(terms.phi, y * terms.phi * np.exp(-terms.eta[:, 0]))

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.gamma(terms.phi, np.exp(terms.eta[:, 0]) / terms.phi)
