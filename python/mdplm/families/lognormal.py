"""log y ~ N(eta, 1 / phi), so the mean is exp(eta + 1 / (2 phi))."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from mdplm._native import core
from mdplm.data.response import Response
from mdplm.data.variables import Variable, read_numbers
from mdplm.families.base import Law, Terms
from mdplm.families.log_link import Positive


@dataclass(frozen=True)
class LogNormal(Positive):
    """A population's variance of log y is at most ``most_variance``. Without a limit, the prior's
    widest populations would leave the response no mean.
    """

    most_variance: float = 16.0

    name = "lognormal"
    noise_name = "sdlog"

    @classmethod
    def for_response(cls, response: Variable, values: pd.Series, is_censored: bool) -> "LogNormal":
        y = read_numbers(values, response.name)
        overall = float(np.log(y[y > 0]).var()) if (y > 0).any() else 0.0
        # Censoring hides some of the spread.
        most = max(2 * overall + 1, 16.0 * is_censored)
        return cls(replace(response, kind="continuous", levels=[]), most)

    def core_settings(self) -> dict[str, float]:
        return {"least_precision": 1 / self.most_variance}

    def noise(self, phi: np.ndarray) -> np.ndarray:
        return phi**-0.5

    def baseline(self, response: Response) -> np.ndarray:
        return np.mean(np.log(response.y)[:, None] - response.offset, axis=0)

    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residuals, weights = super()._working(response, mean)
        return residuals - residuals.mean(), weights

    def mean(self, terms: Terms) -> np.ndarray:
        return np.exp(terms.eta + 0.5 / terms.phi[:, None])

    def variance(self, terms: Terms) -> np.ndarray:
        return self.mean(terms)[:, 0] ** 2 * np.expm1(1 / terms.phi)

    def _score(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return (np.log(y) - terms.eta[:, 0]) * np.sqrt(terms.phi)

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        constant = np.log(terms.phi / (2 * np.pi)) / 2 - np.log(np.where(y > 0, y, 1))
        return constant - self._score(y, terms) ** 2 / 2

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.ndtr(self._score(y, terms))

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.ndtr(-self._score(y, terms))

    def law(self, terms: Terms) -> Law:
        return Law(core.normal_quantiles, [terms.eta[:, 0], 1 / np.sqrt(terms.phi)], np.exp)

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.lognormal(terms.eta[:, 0], terms.phi**-0.5)
