"""y is zero with probability expit(eta_1), and otherwise from another family with predictor eta_0.

That is a hurdle model if the family is positive, and a zero-inflated one if it has its own zeros.
A mean has two columns: E y, and the probability of the zero part.
"""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special

from mdplm.data.response import Response
from mdplm.data.variables import Variable, read_numbers
from mdplm.families.base import Family, Law, Terms
from mdplm.families.binomial import LEAST_PROBABILITY, logit_baseline, working_shares
from mdplm.families.gamma import Gamma
from mdplm.families.lognormal import LogNormal
from mdplm.families.negative_binomial import NegativeBinomial
from mdplm.families.poisson import Poisson

# Before any fit, a negative binomial's zeros are shared out as if it had this size.
_TYPICAL_SIZE = 2.0


def _own(terms: Terms) -> Terms:
    return replace(terms, eta=terms.eta[:, :1])


def _column(response: Response, c: int) -> Response:
    return replace(response, offset=response.offset[:, c, None])


@dataclass(frozen=True)
class WithZeros(Family):
    """``settings`` are the other family's fields."""

    settings: dict[str, float] = field(default_factory=dict)

    other: ClassVar[type[Family]]
    accepts = ("offset", "exposure", "censored")
    lowest = 0.0
    has_zero_part = True

    @classmethod
    def for_response(cls, response: Variable, values: pd.Series, is_censored: bool) -> Self:
        other = cls.other.for_response(response, values, is_censored)
        if not (read_numbers(values, response.name) > 0).any():
            raise ValueError(f"the {cls.name} response {response.name!r} has no positive value")
        return cls(other.response, {f.name: getattr(other, f.name) for f in fields(other)[1:]})

    @cached_property
    def _other(self) -> Family:
        return self.other(self.response, **self.settings)

    @property
    def n_predictors(self) -> int:
        return 2

    @property
    def n_shapes(self) -> int:
        return self._other.n_shapes

    def core_settings(self) -> dict[str, float]:
        return self._other.core_settings()

    def named_shapes(self, phi: np.ndarray) -> dict[str, np.ndarray]:
        return self._other.named_shapes(phi)

    def named_coefficients(
        self, beta: np.ndarray, terms: list[str], phi: np.ndarray
    ) -> dict[str, np.ndarray]:
        zero = {f"zero: {term}": beta[..., 1, j] for j, term in enumerate(terms)}
        return super().named_coefficients(beta, terms, phi) | zero

    def check(self, y: np.ndarray, trials: np.ndarray) -> None:
        if (y < 0).any():
            raise ValueError(f"{self.subject} has {y.min():g}; family='gaussian' takes any number")
        kept = (y > 0) | self.is_discrete
        self._other.check(y[kept], trials[kept])

    def outcome_extra(self, response: Response) -> np.ndarray:
        return self._other.outcome_extra(response)

    def _possibly_other(self, response: Response) -> Response:
        """The rows that the other family may have given. A fold may have only zeros."""
        rows = _column(response, 0)
        if self.is_discrete:
            return rows
        return rows.take(rows.y > 0) if rows.y.any() else replace(rows, y=rows.y + 1)

    def dispersion_floor(self, response: Response) -> float:
        return self._other.dispersion_floor(self._possibly_other(response))

    def predictor_bounds(self, response: Response, baseline: np.ndarray) -> tuple[float, float]:
        return self._other.predictor_bounds(self._possibly_other(response), baseline)

    def link(self, mean: np.ndarray) -> np.ndarray:
        zero = np.clip(mean[..., 1:], LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        own = self._other.link(mean[..., :1] / (1 - zero))
        return np.concatenate([own, special.logit(zero)], axis=-1)

    def _joined(self, own_mean: np.ndarray, eta: np.ndarray) -> np.ndarray:
        logit = eta[..., 1:]
        return np.concatenate([own_mean * special.expit(-logit), special.expit(logit)], axis=-1)

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        return self._joined(self._other.inverse_link(eta[..., :1]), eta)

    def _from_zero_part(self, response: Response, eta: np.ndarray) -> np.ndarray:
        """Each row's probability, given its response."""
        terms = Terms(eta[:, :1], np.full(len(eta), _TYPICAL_SIZE), response.trials)
        own = self._other.logpdf(np.zeros(len(eta)), terms)
        return (response.y == 0) * special.expit(eta[:, 1] - own)

    def baseline(self, response: Response) -> np.ndarray:
        """By the EM algorithm, which for a hurdle has one step."""
        rows, zero = self._possibly_other(response), (response.y == 0) / (1 + self.is_discrete)
        for _ in range(10 if self.is_discrete else 1):
            exposure = np.log1p(1e-12 - zero)[:, None] if self.is_discrete else 0
            baseline = np.r_[
                self._other.baseline(replace(rows, offset=rows.offset + exposure)),
                logit_baseline(replace(_column(response, 1), y=zero)),
            ]
            zero = self._from_zero_part(response, response.offset + baseline)
        return baseline

    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        eta, used = self.link(mean), (response.y > 0) | self.is_discrete
        zero, own = self._from_zero_part(response, eta)[:, None], np.zeros((2, len(eta), 1))
        if used.any():
            own[:, used] = self._other._working(response.take(used), np.exp(eta[used, :1]))
        residuals, weights = working_shares(zero, mean[:, 1:])
        return np.hstack([own[0], residuals]), np.hstack([own[1] * (1 - zero), weights])

    def mean(self, terms: Terms) -> np.ndarray:
        return self._joined(self._other.mean(_own(terms)), terms.eta)

    def variance(self, terms: Terms) -> np.ndarray:
        zero, mean = special.expit(terms.eta[:, 1]), self._other.mean(_own(terms))[:, 0]
        return (1 - zero) * (self._other.variance(_own(terms)) + zero * mean**2)

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        """At zero it is the log of a probability."""
        own, logit = self._other.logpdf(y, _own(terms)), terms.eta[:, 1]
        return np.where(y > 0, own, np.logaddexp(own, logit)) + special.log_expit(-logit)

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        zero = special.expit(terms.eta[:, 1])
        return zero + (1 - zero) * self._other.cdf(y, _own(terms))

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        return special.expit(-terms.eta[:, 1]) * self._other.sf(y, _own(terms))

    def law(self, terms: Terms) -> Law | None:
        own = self._other.law(_own(terms))
        return own and replace(own, zero=special.expit(terms.eta[:, 1]))

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return self._other.draw(_own(terms), rng) * (rng.logistic(terms.eta[:, 1]) < 0)


class HurdleGamma(WithZeros):
    name, other = "hurdle_gamma", Gamma


class HurdleLogNormal(WithZeros):
    name, other = "hurdle_lognormal", LogNormal


class ZeroInflatedPoisson(WithZeros):
    name, other, is_discrete = "zero_inflated_poisson", Poisson, True


class ZeroInflatedNegativeBinomial(WithZeros):
    name, other, is_discrete = "zero_inflated_negative_binomial", NegativeBinomial, True


WITH_ZEROS = (HurdleGamma, HurdleLogNormal, ZeroInflatedPoisson, ZeroInflatedNegativeBinomial)
