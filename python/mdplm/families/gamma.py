"""y ~ Gamma with mean exp(eta) and shape phi."""

import numpy as np
from scipy import special

from mdplm._native import core
from mdplm.families.base import Law, Terms
from mdplm.families.log_link import Positive


class Gamma(Positive):
    name = "gamma"
    noise_name = "shape"

    def variance(self, terms: Terms) -> np.ndarray:
        return np.exp(2 * terms.eta[:, 0]) / terms.phi

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        positive = np.where(y > 0, y, 1)
        log_scaled = np.log(positive * terms.phi) - terms.eta[:, 0]
        density = terms.phi * log_scaled - np.exp(log_scaled) - special.gammaln(terms.phi)
        return np.where(y > 0, density - np.log(positive), -np.inf)

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.gammainc(terms.phi, y * terms.phi * np.exp(-terms.eta[:, 0]))

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.gammaincc(terms.phi, y * terms.phi * np.exp(-terms.eta[:, 0]))

    def law(self, terms: Terms) -> Law:
        return Law(core.log_gamma_quantiles, [terms.eta[:, 0], terms.phi], np.exp)

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.gamma(terms.phi, np.exp(terms.eta[:, 0]) / terms.phi)
