"""y ~ Binomial(trials, expit(eta))."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from mdplm._native import core
from mdplm.data.labels import match_levels
from mdplm.data.response import Response
from mdplm.data.variables import Variable, check_counts
from mdplm.families.base import LOGISTIC_SD, Family, Law, Terms

# Keeps logarithms, and the working residuals of a rare class, finite.
LEAST_PROBABILITY = 1e-9


def working_shares(share: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variance = np.maximum(mean * (1 - mean), 1e-3)
    return (share - mean) / variance, variance


def logit_baseline(response: Response) -> np.ndarray:
    target = response.y.sum() + 0.5
    low, high = -response.offset.max() - 40, -response.offset.min() + 40
    if np.ptp(response.offset) == 0:
        return special.logit(target / (response.trials.sum() + 1)) - response.offset[0]
    for _ in range(25):
        middle = (low + high) / 2
        expected = response.trials @ special.expit(response.offset[:, 0] + middle)
        is_low = expected + special.expit(middle + response.offset.mean()) < target
        low, high = (middle, high) if is_low else (low, middle)
    return np.array([low])


class LogitLink(Family):
    link_unit = LOGISTIC_SD
    lowest = 0.0

    def link(self, mean: np.ndarray) -> np.ndarray:
        return special.logit(np.clip(mean, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        return special.expit(eta)

    def baseline(self, response: Response) -> np.ndarray:
        return logit_baseline(response)

    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residuals, variance = working_shares(
            (response.y / np.maximum(response.trials, 1))[:, None], mean
        )
        return residuals, variance * np.maximum(response.trials, 1e-6)[:, None]


class Binomial(LogitLink):
    name = "binomial"
    accepts = ("offset", "trials", "censored")
    is_discrete = True

    @classmethod
    def for_response(cls, response: Variable, values: pd.Series, is_censored: bool) -> "Binomial":
        levels = response.levels
        if levels and all(isinstance(level, bool) for level in levels):
            return cls(replace(response, levels=[False, True]))
        if response.kind == "categorical" and len(levels) != 2:
            raise ValueError(
                f"the binomial response {response.name!r} needs two classes, but has "
                f"{len(levels)} class(es)" + "; try family='multinomial'" * (len(levels) > 2)
            )
        return cls(response)

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.response.kind == "categorical" and values.dtype.kind in "iuf":
            # Samples and quantiles of two labels are 0 and 1, so those are understood too.
            codes, unknown = match_levels(values, self.response.levels)
            return values.to_numpy(dtype=float, na_value=np.nan) if unknown else codes
        return super().encode(values)

    def check(self, y: np.ndarray, trials: np.ndarray) -> None:
        if (y % 1 > 0).any() and (y <= 1).all() and (y >= 0).all():
            raise ValueError(
                f"{self.subject} holds proportions. Give the number of successes as the response, "
                "with trials='n' for their totals (in R, cbind(successes, failures) ~ x). "
                "Without totals, use family='beta'"
            )
        check_counts(y, self.subject)
        if (y > trials).any():
            raise ValueError(
                f"{self.subject} must be 0 or 1, two labels, or at most trials=, "
                f"but has {y[y > trials][0]:g}"
            )

    def report(self, mean: np.ndarray, trials: np.ndarray) -> np.ndarray:
        return mean[..., 0] * trials

    def variance(self, terms: Terms) -> np.ndarray:
        probability = special.expit(terms.eta[:, 0])
        return terms.trials * probability * (1 - probability)

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        eta, n = terms.eta[:, 0], terms.trials
        mass = y * eta - n * np.logaddexp(0, eta)
        if n.max(initial=0) > 1:
            mass -= np.log(n + 1) + special.betaln(y + 1, np.maximum(n - y, 0) + 1)
        return np.where(y <= n, mass, -np.inf)

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        failures = np.maximum(terms.trials - y, 1)
        below = special.betainc(failures, y + 1, special.expit(-terms.eta[:, 0]))
        return np.where(y < terms.trials, below, 1.0)

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        above = special.betainc(
            y + 1, np.maximum(terms.trials - y, 1), special.expit(terms.eta[:, 0])
        )
        return np.where(y < terms.trials, above, 0.0)

    def law(self, terms: Terms) -> Law:
        odds, n = np.exp(np.minimum(terms.eta[:, 0], 100)), terms.trials
        return Law(core.count_quantiles, [-n * np.log1p(odds), -odds, (n + 1) * odds])

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.binomial(terms.trials.astype(np.int64), special.expit(terms.eta[:, 0]))
