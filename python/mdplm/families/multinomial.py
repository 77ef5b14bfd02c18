"""y ~ Categorical(softmax(eta))."""

import numpy as np
import pandas as pd
from scipy import special

from mdplm.data.response import Response
from mdplm.data.variables import Variable
from mdplm.families.base import LOGISTIC_SD, Family, Terms
from mdplm.families.binomial import LEAST_PROBABILITY, working_shares

MOST_CLASSES = 100


class Classes(Family):
    """What the families of labels share. A mean has a probability for each class."""

    is_discrete = True
    has_classes = True
    link_unit = LOGISTIC_SD
    lowest = 0.0

    @staticmethod
    def checked_classes(response: Variable) -> Variable:
        if not 2 <= (count := len(response.levels)) <= MOST_CLASSES:
            raise ValueError(
                f"the response {response.name!r} needs 2 to {MOST_CLASSES} classes, but has {count}"
            )
        return response

    def decode(self, y: np.ndarray) -> np.ndarray:
        return self.response.decode(y)

    def report(self, mean: np.ndarray, trials: np.ndarray) -> np.ndarray:
        return mean

    def label(self, values: np.ndarray, index: pd.Index) -> pd.Series | pd.DataFrame:
        if values.ndim == 1:
            return super().label(values, index)
        return pd.DataFrame(values, index=index, columns=self.response.levels)

    def observed(self, response: Response) -> np.ndarray:
        return np.asarray(response.y[:, None] == np.arange(len(self.response.levels)), dtype=float)

    def variance(self, terms: Terms) -> np.ndarray:
        probabilities = self.mean(terms)
        return probabilities * (1 - probabilities)


class Multinomial(Classes):
    name = "multinomial"
    accepts = ()

    @classmethod
    def for_response(cls, response: Variable, values: pd.Series, is_censored: bool) -> Family:
        return cls(cls.checked_classes(response))

    @property
    def n_predictors(self) -> int:
        return len(self.response.levels)

    def named_coefficients(
        self, beta: np.ndarray, terms: list[str], phi: np.ndarray
    ) -> dict[str, np.ndarray]:
        return {
            f"{level}: {term}": beta[..., c, j] - beta[..., 0, j]
            for c, level in enumerate(self.response.levels[1:], start=1)
            for j, term in enumerate(terms)
        }

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(mean, LEAST_PROBABILITY))

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        return special.softmax(eta, axis=-1)

    def baseline(self, response: Response) -> np.ndarray:
        expected = self.inverse_link(response.offset).sum(axis=0)
        return np.log((self.observed(response).sum(axis=0) + 0.5) / (expected + 0.5))

    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return working_shares(self.observed(response), mean)

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.log_softmax(terms.eta, axis=1)[np.arange(len(y)), y.astype(int)]

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        raise TypeError(f"{self.subject} has unordered classes, and so no cdf or quantiles")

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return np.argmax(terms.eta + rng.gumbel(size=terms.eta.shape), axis=1)
