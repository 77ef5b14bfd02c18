"""y ~ N(eta, 1 / phi)."""

import numpy as np
from scipy import special

from mdplm.data.response import Response
from mdplm.families.base import Family, Terms


class Gaussian(Family):
    name = "gaussian"
    noise_name = "sd"

    def noise(self, phi: np.ndarray) -> np.ndarray:
        return phi**-0.5

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def baseline(self, response: Response) -> np.ndarray:
        return np.mean(response.y[:, None] - response.offset, axis=0)

    def working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return response.y[:, None] - mean, np.ones_like(mean)

    def variance(self, terms: Terms) -> np.ndarray:
        return 1 / terms.phi

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        squares = terms.phi * (y - terms.eta[:, 0]) ** 2
        return (np.log(terms.phi / (2 * np.pi)) - squares) / 2

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.ndtr((y - terms.eta[:, 0]) * np.sqrt(terms.phi))

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(terms.eta[:, 0], terms.phi**-0.5)
