"""The families whose mean is exp(eta): Poisson, negative binomial and gamma."""

import numpy as np
from scipy import special

from mdplm.data.response import Response
from mdplm.data.scales import gross_values, resolution
from mdplm.data.variables import check_counts
from mdplm.families.base import Family, Terms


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


class Poisson(LogLink):
    name = "poisson"
    is_discrete = True

    def check(self, y: np.ndarray, trials: np.ndarray) -> None:
        check_counts(y, self.subject)

    def working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The weights allow for whatever overdispersion the residuals show.
        errors = response.y[:, None] - mean
        excess = max(np.sum(errors**2 / mean - 1) / np.sum(mean), 0)
        # To first order this is errors / mean, but it stays moderate where the mean is far off.
        residuals = np.log1p(errors / (mean + 1)) * (mean + 1) / mean
        return residuals, mean / (1 + excess * mean)

    def variance(self, terms: Terms) -> np.ndarray:
        return np.exp(terms.eta[:, 0])

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        eta = terms.eta[:, 0]
        return y * eta - np.exp(eta) - special.gammaln(y + 1)

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.pdtr(y, np.exp(terms.eta[:, 0]))

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(np.exp(terms.eta[:, 0]))


class NegativeBinomial(Poisson):
    """The variance is mu + mu^2 / phi."""

    name = "negative_binomial"
    noise_name = "size"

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

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(rng.gamma(terms.phi, np.exp(terms.eta[:, 0]) / terms.phi))


class Gamma(LogLink):
    """The shape is phi."""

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
