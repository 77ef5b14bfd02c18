"""Counts with mean mu = exp(eta) and variance mu + mu^2 / phi."""

import numpy as np
from scipy import special

from mdplm._native import core
from mdplm.families.base import Law, Terms
from mdplm.families.poisson import Poisson


class NegativeBinomial(Poisson):
    name = "negative_binomial"
    noise_name = "size"

    def core_settings(self) -> dict[str, float]:
        """A size near zero would fit a population of zeros whatever its mean."""
        return {"least_precision": 0.05}

    def variance(self, terms: Terms) -> np.ndarray:
        mean = np.exp(terms.eta[:, 0])
        return mean + mean**2 / terms.phi

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        log_odds, total = terms.eta[:, 0] - np.log(terms.phi), y + terms.phi
        ways = -special.betaln(terms.phi, y + 1) - np.log(total)
        return ways + y * log_odds - total * np.logaddexp(0, log_odds)

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        share = special.expit(np.log(terms.phi) - terms.eta[:, 0])
        return special.betainc(terms.phi, y + 1, share)

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.betainc(y + 1, terms.phi, special.expit(terms.eta[:, 0] - np.log(terms.phi)))

    def law(self, terms: Terms) -> Law:
        odds = np.exp(terms.eta[:, 0]) / terms.phi
        log_zero, share = -terms.phi * np.log1p(odds), odds / (1 + odds)
        return Law(core.count_quantiles, [log_zero, share, share * (terms.phi - 1)])

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(rng.gamma(terms.phi, np.exp(terms.eta[:, 0]) / terms.phi))
