"""The ordered families as SciPy's distributions, with a zero part or censoring around any."""

import numpy as np
from scipy import special, stats

from exactness.reference.kernels import choose
from exactness.reference.priors import NormalHierarchy
from exactness.reference.responses import Glm

TRIALS, CLASSES, LEAST_PRECISION = 4, 5, 0.3


class Classes:
    """The cumulative logit model, with the methods of a SciPy distribution."""

    def __init__(self, eta, gaps):
        cuts = np.pad(gaps.cumsum(axis=1), ((0, 0), (1, 0)))
        through = special.expit(cuts - cuts[:, [CLASSES // 2 - 1]] - eta[:, None])
        self.shares = np.diff(through, prepend=0, append=1)

    def rvs(self, random_state):
        return choose(random_state, self.shares)

    def logpmf(self, y):
        return np.log(np.sum(self.shares * (np.arange(CLASSES) == y[:, None]), axis=1))

    def cdf(self, y):
        return np.sum(self.shares * (np.arange(CLASSES) <= y[:, None]), axis=1)

    def sf(self, y):
        return np.sum(self.shares * (np.arange(CLASSES) > y[:, None]), axis=1)

    def mean(self):
        return self.shares


def _exp(eta):
    return np.exp(eta.clip(max=25))


# Each family's number of shapes, its distribution, and the points at which it may be censored
LAWS = {
    "normal": (1, lambda eta, phi: stats.norm(eta, phi[:, 0] ** -0.5), (-0.5, 1.0)),
    "student": (2, lambda eta, phi: stats.t(2 + phi[:, 1], eta, phi[:, 0] ** -0.5), (-0.5, 1.0)),
    "lognormal": (1, lambda eta, phi: stats.lognorm(phi[:, 0] ** -0.5, 0, _exp(eta)), (0.7, 3.0)),
    "gamma": (1, lambda eta, phi: stats.gamma(phi[:, 0], 0, _exp(eta) / phi[:, 0]), (0.7, 3.0)),
    "beta": (1, lambda eta, phi: stats.beta(*phi.T * special.expit([eta, -eta])), (0.3, 0.8)),
    "binomial": (0, lambda eta, phi: stats.binom(TRIALS, special.expit(eta)), (0, 2, 4)),
    "poisson": (0, lambda eta, phi: stats.poisson(_exp(eta)), (0, 1, 4)),
    "negative_binomial": (
        1,
        lambda eta, phi: stats.nbinom(phi[:, 0], phi[:, 0] / (phi[:, 0] + _exp(eta))),
        (0, 1, 4),
    ),
    "ordinal": (CLASSES - 2, Classes, (0, 1, 3, 4)),
}
DISCRETE = ("binomial", "poisson", "negative_binomial", "ordinal")


class Ordered(Glm):
    """``kind`` is a family of LAWS, perhaps after "hurdle_" or "zero_inflated_"."""

    def __init__(self, regime, kind, is_censored=False):
        super().__init__(regime)
        self.kind, self.is_censored = kind, is_censored
        self.base = kind.removeprefix("hurdle_").removeprefix("zero_inflated_")
        self.n_predictors, self.is_discrete = 1 + (self.base != kind), self.base in DISCRETE
        self.n_shapes, self.law, self.points = LAWS[self.base]
        self.least = LEAST_PRECISION * (self.base == "lognormal")
        # A beta with small exponents has values that round to 0 or 1.
        tiers, mean = list(range(self.n_shapes)), 2.0 if kind == "beta" else 0.5
        self.dispersion = NormalHierarchy(
            regime, tiers, mean=mean, mean_scale=0.4, spread_scale=0.4
        )

    @property
    def n_cells(self):
        return 3 + self.n_predictors

    def settings(self):
        settings = super().settings() | self.dispersion.settings("dispersion")
        settings |= {"classes": CLASSES, "least_precision": self.least}
        *settings["offsets"], last = settings["offsets"]
        return settings | ({"censoring": last} if self.is_censored else {})

    def offsets(self, table):
        return super().offsets(table)[:, :-1]

    def eta(self, cluster, table, is_bounded=False):
        eta = super().eta(cluster, table, is_bounded)
        eta[:, 1:] = super().eta(cluster, table)[:, 1:]
        return eta

    def draw(self, rng, n, owners):
        first, cluster = super().draw(rng, n, owners)
        if not self.n_shapes:
            return first, cluster
        second, logs = self.dispersion.draw(rng, n, owners)
        floors = self.regime.floor * (np.arange(self.n_shapes) == 0)
        phi = self.least + 1 / (np.exp(-logs) + floors)
        return np.hstack([first, second]), cluster | {"phi": phi}

    def read(self, theta):
        phi = theta[:, self.n_predictors * self.p :][:, : self.n_shapes]
        return super().read(theta) | ({"phi": phi} if self.n_shapes else {})

    def _parts(self, cluster, eta):
        """The distribution beside the zero part, and that part's probability."""
        zero = special.expit(eta[:, 1]) if self.n_predictors > 1 else np.zeros(len(eta))
        return self.law(eta[:, 0], cluster.get("phi")), zero

    def simulate(self, rng, cluster, table):
        n = len(table)
        self.offsets(table)[:] = rng.uniform(-0.5, 1, (n, self.n_predictors))
        law, zero = self._parts(cluster, self.eta(cluster, table))
        y = law.rvs(random_state=rng)
        y = y.clip(1e-300, 1 - 1e-16) if self.base == "beta" else y
        y = np.where(rng.random(n) < zero, 0, y)
        side, point = rng.integers(-1, 2, n) * self.is_censored, rng.choice(self.points, n)
        side *= side * (y - point) >= 0
        y = np.where(side == 0, y, point)
        extra = special.logit(y) if self.base == "beta" else np.log(np.where(y > 0, y, 1))
        table[:, self.outcome] = y
        table[:, self.outcome + 1] = TRIALS if self.base == "binomial" else extra
        table[:, self.outcome + self.n_cells - 1] = side

    def log_likelihood(self, cluster, table):
        law, zero = self._parts(cluster, self.eta(cluster, table))
        y, side = table[:, self.outcome], table[:, self.outcome + self.n_cells - 1]
        with np.errstate(divide="ignore"):
            own = law.logpmf(y) if self.is_discrete else np.where(y == 0, -np.inf, law.logpdf(y))
            at_zero = np.log(zero * (y == 0))
            exact = np.logaddexp(at_zero, np.log1p(-zero) + own)
            if not side.any():
                return exact
            at_least = zero * (y == 0) + (1 - zero) * law.sf(y - self.is_discrete)
            at_most = zero + (1 - zero) * law.cdf(y)
            return np.where(side == 0, exact, np.log(np.where(side > 0, at_least, at_most)))

    def means(self, cluster, eta):
        law, zero = self._parts(cluster, eta)
        mean = law.mean() / (TRIALS if self.base == "binomial" else 1)
        return np.column_stack([(1 - zero) * mean, zero] if self.n_predictors > 1 else [mean])

    def count_columns(self):
        return [self.outcome] * self.is_discrete
