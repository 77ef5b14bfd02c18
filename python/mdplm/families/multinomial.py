"""y ~ Categorical(softmax(eta))."""

import numpy as np
import pandas as pd
from scipy import special

from mdplm.data.response import Response
from mdplm.families.base import Family, Terms
from mdplm.families.binomial import LEAST_PROBABILITY, working_shares


class Multinomial(Family):
    name = "multinomial"
    accepts = ()
    is_discrete = True
    lowest = 0.0

    @property
    def n_predictors(self) -> int:
        return len(self.response.levels)

    def decode(self, y: np.ndarray) -> np.ndarray:
        return self.response.decode(y)

    def report(self, mean: np.ndarray, trials: np.ndarray) -> np.ndarray:
        return mean

    def named_coefficients(self, beta: np.ndarray, terms: list[str]) -> dict[str, np.ndarray]:
        return {
            f"{level}: {term}": beta[..., c, j] - beta[..., 0, j]
            for c, level in enumerate(self.response.levels[1:], start=1)
            for j, term in enumerate(terms)
        }

    def label(self, values: np.ndarray, index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(values, index=index, columns=self.response.levels)

    def observed(self, response: Response) -> np.ndarray:
        return np.asarray(response.y[:, None] == np.arange(self.n_predictors), dtype=float)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(mean, LEAST_PROBABILITY))

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        return special.softmax(eta, axis=-1)

    def baseline(self, response: Response) -> np.ndarray:
        expected = self.inverse_link(response.offset).sum(axis=0)
        return np.log((self.observed(response).sum(axis=0) + 0.5) / (expected + 0.5))

    def working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return working_shares(self.observed(response), mean)

    def variance(self, terms: Terms) -> np.ndarray:
        probabilities = self.inverse_link(terms.eta)
        return probabilities * (1 - probabilities)

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.log_softmax(terms.eta, axis=1)[np.arange(len(y)), y.astype(int)]

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        raise TypeError(f"{self.subject} has unordered classes, and so no cdf or quantiles")

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return np.argmax(terms.eta + rng.gumbel(size=terms.eta.shape), axis=1)
