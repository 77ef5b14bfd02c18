"""y ~ N(eta, 1 / phi)."""

import numpy as np
import pandas as pd
from scipy import special

from mdplm._native import core
from mdplm.data.response import Response
from mdplm.data.variables import Variable
from mdplm.families.base import Family, Law, Terms


class Normal(Family):
    """The core sees it standardized. It is the Gaussian family where some rows are censored."""

    name = "gaussian"
    noise_name = "sd"

    @property
    def core_name(self) -> str:
        return "normal"

    def noise(self, phi: np.ndarray) -> np.ndarray:
        return phi**-0.5

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def baseline(self, response: Response) -> np.ndarray:
        return np.mean(response.y[:, None] - response.offset, axis=0)

    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return response.y[:, None] - mean, np.ones_like(mean)

    def variance(self, terms: Terms) -> np.ndarray:
        return 1 / terms.phi

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        squares = terms.phi * (y - terms.eta[:, 0]) ** 2
        return (np.log(terms.phi / (2 * np.pi)) - squares) / 2

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.ndtr((y - terms.eta[:, 0]) * np.sqrt(terms.phi))

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.ndtr((terms.eta[:, 0] - y) * np.sqrt(terms.phi))

    def law(self, terms: Terms) -> Law:
        return Law(core.normal_quantiles, [terms.eta[:, 0], 1 / np.sqrt(terms.phi)])

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(terms.eta[:, 0], terms.phi**-0.5)


class Gaussian(Normal):
    """With every row exact, it has conjugate updates, and its errors measure a fit."""

    @classmethod
    def for_response(cls, response: Variable, values: pd.Series, is_censored: bool) -> Family:
        return (Normal if is_censored else cls)(
            Variable(response.name, response.column, "continuous")
        )
