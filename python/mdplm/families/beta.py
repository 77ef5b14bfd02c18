"""y ~ Beta(mu phi, (1 - mu) phi), with mu = expit(eta)."""

import numpy as np
from scipy import special

from mdplm._native import core
from mdplm.data.response import Response
from mdplm.data.scales import resolution
from mdplm.families.base import Law, Terms
from mdplm.families.binomial import LogitLink


def _exponents(terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    eta = terms.eta[:, 0]
    return terms.phi * special.expit(eta), terms.phi * special.expit(-eta)


class Beta(LogitLink):
    name = "beta"
    noise_name = "precision"

    def check(self, y: np.ndarray, trials: np.ndarray) -> None:
        if ((y < 0) | (y > 1)).any():
            raise ValueError(
                f"{self.subject} must lie between 0 and 1, but has {y[(y < 0) | (y > 1)][0]:g}. "
                "Divide percentages by 100; for any positive number there is family='gamma'"
            )
        if ((y == 0) | (y == 1)).any():
            raise ValueError(
                f"{self.subject} has exactly 0 or 1. If it is successes out of a total, use "
                "family='binomial' with trials=; otherwise move it inside, as in "
                "(y * (n - 1) + 0.5) / n for n rows"
            )

    def outcome_extra(self, response: Response) -> np.ndarray:
        return special.logit(np.where(response.y > 0, response.y, 0.5))

    def dispersion_floor(self, response: Response) -> float:
        # The variance is mu (1 - mu) / (1 + phi).
        mean = response.y.mean()
        return float(max(resolution(response.y) ** 2 / (2 * np.pi * mean * (1 - mean)), 1e-8))

    def variance(self, terms: Terms) -> np.ndarray:
        a, b = _exponents(terms)
        return a * b / terms.phi**2 / (1 + terms.phi)

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        (a, b), is_inside = _exponents(terms), (y > 0) & (y < 1)
        y = np.where(is_inside, y, 0.5)
        density = (a - 1) * np.log(y) + (b - 1) * np.log1p(-y) - special.betaln(a, b)
        return np.where(is_inside, density, -np.inf)

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.betainc(*_exponents(terms), np.minimum(y, 1))

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.betainc(*_exponents(terms)[::-1], np.maximum(1 - y, 0))

    def law(self, terms: Terms) -> Law:
        return Law(core.logit_beta_quantiles, list(_exponents(terms)), special.expit)

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return np.clip(rng.beta(*_exponents(terms)), 1e-300, 1 - 2.0**-53)
