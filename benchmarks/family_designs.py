"""Rows from each family's own generalized linear model, with SciPy's law of each row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats

NEW = [
    "lognormal",
    "student",
    "beta",
    "ordinal",
    "hurdle_gamma",
    "hurdle_lognormal",
    "zero_inflated_poisson",
    "zero_inflated_negative_binomial",
]
CUTS = np.array([-np.inf, -1.5, -0.3, 0.5, 2, np.inf])


@dataclass
class Law:
    """Zero with probability ``zero``, and otherwise from a SciPy distribution."""

    own: object
    zero: np.ndarray | float = 0.0

    @property
    def is_discrete(self) -> bool:
        return hasattr(self.own, "logpmf")

    def cdf(self, y: np.ndarray) -> np.ndarray:
        return self.zero * (y >= 0) + (1 - self.zero) * self.own.cdf(y)

    def density(self, y: np.ndarray) -> np.ndarray:
        own = self.own.pmf(y) if self.is_discrete else self.own.pdf(y)
        return self.zero * (y == 0) + (1 - self.zero) * own

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        y = self.own.rvs(random_state=rng)
        return y * (rng.random(len(y)) >= self.zero)


@dataclass
class CumulativeLogit:
    eta: np.ndarray

    def cdf(self, y: np.ndarray) -> np.ndarray:
        return special.expit(CUTS[np.asarray(y, dtype=int) + 1] - self.eta)

    def pmf(self, y: np.ndarray) -> np.ndarray:
        return self.cdf(y) - self.cdf(y - 1)

    def logpmf(self, y: np.ndarray) -> np.ndarray:
        return np.log(self.pmf(y))

    def rvs(self, random_state: np.random.Generator) -> np.ndarray:
        return np.searchsorted(CUTS, random_state.logistic(self.eta)) - 1


def law_of(family: str, eta: np.ndarray, zero_logit: np.ndarray) -> Law:
    plain = family.removeprefix("hurdle_").removeprefix("zero_inflated_")
    share, mean = special.expit(eta), np.exp(1 + eta)
    own = {
        "gaussian": stats.norm(eta, 0.6),
        "student": stats.t(4, eta, 0.5),
        "lognormal": stats.lognorm(0.6, scale=mean),
        "gamma": stats.gamma(3, scale=mean / 3),
        "beta": stats.beta(12 * share, 12 * (1 - share)),
        "poisson": stats.poisson(mean),
        "negative_binomial": stats.nbinom(3, 3 / (3 + mean)),
        "ordinal": CumulativeLogit(2 * eta),
    }[plain]
    return Law(own, special.expit(zero_logit) * (plain != family))


def simulate(family: str, n: int, seed: int, is_censored: bool = False) -> tuple[pd.DataFrame, Law]:
    """If censored, ``y`` is cut off at an independent limit: from above, or in some rows below."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 4))
    law = law_of(family, x @ [0.5, -0.3, 0.2, 0], x @ [0, 0.8, -0.5, 0] - 0.7)
    table = pd.DataFrame(x, columns=list("abcd")).assign(y=law.draw(rng))
    if is_censored:
        y, limit = table.y.to_numpy(), rng.permutation(law.draw(rng))
        side = rng.choice(["right", "left", "none"], n, p=[0.55, 0.15, 0.3])
        is_cut = np.where(side == "right", y >= limit, (side == "left") & (y <= limit))
        table = table.assign(y=np.where(is_cut, limit, y), side=np.where(is_cut, side, "none"))
    return table, law


def true_log_score(table: pd.DataFrame, law: Law) -> np.ndarray:
    y, side = table.y.to_numpy(), table.get("side", "none")
    before = y - 1 if law.is_discrete else np.nextafter(y, -np.inf)
    tails = np.where(side == "right", 1 - law.cdf(before), law.cdf(y))
    return np.log(np.where(side == "none", law.density(y), tails))
