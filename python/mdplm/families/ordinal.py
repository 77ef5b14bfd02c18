"""P(y <= c) = expit(cut_c - eta). The middle cut is zero, and phi holds the gaps between cuts."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from mdplm.data.response import Response
from mdplm.data.variables import Variable
from mdplm.families.base import Terms
from mdplm.families.binomial import LEAST_PROBABILITY, logit_baseline
from mdplm.families.multinomial import Classes


def _shares(logits: np.ndarray) -> np.ndarray:
    """Each class's probability, from the logits of the cumulative ones."""
    through = 1 / (1 + np.exp(np.minimum(-logits, 700)))
    shares = np.concatenate([through, np.ones((*through.shape[:-1], 1))], axis=-1)
    shares[..., 1:] -= through
    return shares


def _logits(shares: np.ndarray) -> np.ndarray:
    through = np.cumsum(shares[..., :-1], axis=-1)
    return special.logit(np.clip(through, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))


@dataclass(frozen=True)
class Ordinal(Classes):
    """``usual_gaps`` are those of the classes' overall frequencies."""

    usual_gaps: list[float] = field(default_factory=list)

    name = "ordinal"
    accepts = ("offset", "censored")

    @classmethod
    def for_response(cls, response: Variable, values: pd.Series, is_censored: bool) -> "Ordinal":
        family = cls(cls.checked_classes(response))
        has_text = any(isinstance(level, str) for level in response.levels)
        if has_text and not isinstance(values.dtype, pd.CategoricalDtype):
            raise ValueError(
                f"{family.subject} is text, which has no order. Give its order with "
                "pandas.Categorical(values, categories, ordered=True), or in R with ordered()"
            )
        counts = np.bincount(family.encode(values.dropna()).astype(int))
        return replace(family, usual_gaps=np.diff(_logits(counts / counts.sum())).tolist())

    @property
    def n_shapes(self) -> int:
        return len(self.response.levels) - 2

    @property
    def _middle(self) -> int:
        return len(self.response.levels) // 2 - 1

    def _cuts(self, phi: np.ndarray) -> np.ndarray:
        gaps = phi if self.n_shapes > 1 else phi[..., None][..., : self.n_shapes]
        sums = np.triu(np.ones((self.n_shapes, self.n_shapes + 1)), 1)
        return gaps @ (sums - sums[:, self._middle, None])

    def core_settings(self) -> dict[str, float]:
        return {"classes": len(self.response.levels)}

    def dispersion_floor(self, response: Response) -> float:
        return 0.0

    def decode(self, y: np.ndarray) -> np.ndarray:
        return pd.Index(self.response.levels).to_numpy()[y.astype(int)]

    def named_coefficients(
        self, beta: np.ndarray, terms: list[str], phi: np.ndarray
    ) -> dict[str, np.ndarray]:
        """As in R's polr, thresholds such as "low|mid" take the place of the intercept."""
        slopes = super().named_coefficients(beta, terms, phi)
        intercept, cuts = slopes.pop("Intercept", 0), self._cuts(phi)
        pairs = enumerate(pairwise(self.response.levels))
        return slopes | {f"{low}|{high}": cuts[..., c] - intercept for c, (low, high) in pairs}

    def link(self, mean: np.ndarray) -> np.ndarray:
        return -_logits(mean)[..., self._middle, None]

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        cuts = np.cumsum([0, *self.usual_gaps])
        return _shares(cuts - cuts[self._middle] - eta)

    def full_link(self, mean: np.ndarray) -> np.ndarray:
        return -_logits(mean)

    def inverse_full_link(self, eta: np.ndarray) -> np.ndarray:
        return _shares(np.sort(-eta))

    def baseline(self, response: Response) -> np.ndarray:
        return logit_baseline(replace(response, y=1.0 * (response.y > self._middle)))

    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sides = np.sign(response.y[:, None] - np.arange(mean.shape[1]))
        information = np.maximum((1 - np.sum(mean**3, axis=1, keepdims=True)) / 3, 1e-3)
        return np.sum(sides * mean, axis=1, keepdims=True) / information, information

    def mean(self, terms: Terms) -> np.ndarray:
        return _shares(self._cuts(terms.phi) - terms.eta)

    def _upper_edge(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        """Of each class, less eta."""
        edges = np.pad(self._cuts(terms.phi), ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        return edges[np.arange(len(y)), y.astype(int) + 1] - terms.eta[:, 0]

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        lower, upper = self._upper_edge(y - 1, terms), self._upper_edge(y, terms)
        width = np.maximum(-np.expm1(lower - upper), 1e-300)
        return special.log_expit(upper) + special.log_expit(-lower) + np.log(width)

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.expit(self._upper_edge(y, terms))

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.expit(-self._upper_edge(y, terms))

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return np.sum(rng.logistic(terms.eta) > self._cuts(terms.phi), axis=1)
