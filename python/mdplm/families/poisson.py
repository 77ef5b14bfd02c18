"""y ~ Poisson(exp(eta))."""

import numpy as np
from scipy import special

from mdplm._native import core
from mdplm.data.response import Response
from mdplm.data.variables import check_counts
from mdplm.families.base import Law, Terms
from mdplm.families.log_link import LogLink


class Poisson(LogLink):
    name = "poisson"
    is_discrete = True

    def check(self, y: np.ndarray, trials: np.ndarray) -> None:
        other = "gaussian" if (y < 0).any() else "hurdle_gamma" if (y == 0).any() else "gamma"
        check_counts(y, self.subject, f"; family={other!r} takes that")

    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The weights allow for whatever overdispersion the residuals show.
        errors = response.y[:, None] - mean
        excess = max(np.sum(errors**2 / mean - 1) / np.sum(mean), 0)
        # To first order this is errors / mean, but it stays moderate where the mean is far off.
        residuals = np.log((response.y[:, None] + 1) / (mean + 1)) * (mean + 1) / mean
        return residuals, mean / (1 + excess * mean)

    def variance(self, terms: Terms) -> np.ndarray:
        return np.exp(terms.eta[:, 0])

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        eta = terms.eta[:, 0]
        return y * eta - np.exp(eta) - special.gammaln(y + 1)

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.pdtr(y, np.exp(terms.eta[:, 0]))

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.pdtrc(y, np.exp(terms.eta[:, 0]))

    def law(self, terms: Terms) -> Law:
        mean = np.exp(terms.eta[:, 0])
        return Law(core.count_quantiles, [-mean, np.zeros_like(mean), mean])

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(np.exp(terms.eta[:, 0]))
