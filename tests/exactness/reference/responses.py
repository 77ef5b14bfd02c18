"""The response families. Offsets and trials are simulated too, independently of all else."""

import numpy as np
from scipy import special, stats

from exactness.reference.block import Block
from exactness.reference.kernels import choose
from exactness.reference.priors import GammaHierarchy, NormalHierarchy


class Response(Block):
    n_predictors = 1
    bounds = (-1.5, 2.0)  # for prediction only

    def __init__(self, regime, has_intercept=True, **coefficient_prior):
        self.regime, self.first = regime, int(not has_intercept)
        self.coefficient_prior = coefficient_prior

    def place(self, end):
        """The regressors end where the response's own cells begin."""
        self.outcome, self.p = end, end - self.first
        tiers = [min(j, 1) for j in range(self.p)]
        self.coefficient = NormalHierarchy(self.regime, tiers, **self.coefficient_prior)

    def settings(self):
        return self.coefficient.settings("coefficient") | {
            "kind": self.kind,
            "first_regressor": self.first,
            "last_regressor": self.outcome - 1,
            "outcome": self.outcome,
            "floor": self.regime.floor,
            "predictor_bounds": self.bounds,
        }

    def draw(self, rng, n, owners):
        draws = [self.coefficient.draw(rng, n, owners) for _ in range(self.n_predictors)]
        beta = np.stack([values for _, values in draws], axis=1)
        return np.hstack([recorded for recorded, _ in draws]), {"beta": beta}

    def read(self, theta):
        return {"beta": theta[:, : self.n_predictors * self.p].reshape(len(theta), -1, self.p)}

    def eta(self, cluster, table, is_bounded=False):
        """Rows by linear predictors."""
        linear = np.einsum("...cj,...j->...c", cluster["beta"], table[:, self.first : self.outcome])
        linear = linear.clip(*self.bounds) if is_bounded else linear
        return linear + self.offsets(table) + cluster.get("shift", 0)

    def offsets(self, table):
        return 0.0

    def means(self, cluster, eta):
        raise NotImplementedError


class Gaussian(Response):
    kind, n_cells = "gaussian", 1

    def __init__(self, regime, **options):
        super().__init__(regime, **options)
        self.noise = GammaHierarchy(regime)

    def settings(self):
        return super().settings() | self.noise.settings("noise")

    def draw(self, rng, n, owners):
        first, cluster = super().draw(rng, n, owners)
        second, tau = self.noise.draw(rng, n, owners)
        return np.hstack([first, second]), cluster | {"tau": tau}

    def read(self, theta):
        return super().read(theta) | {"tau": theta[:, self.p]}

    def simulate(self, rng, cluster, table):
        table[:, self.outcome] = rng.normal(self.eta(cluster, table)[:, 0], cluster["tau"] ** -0.5)

    def log_likelihood(self, cluster, table):
        mean = self.eta(cluster, table)[:, 0]
        return stats.norm.logpdf(table[:, self.outcome], mean, cluster["tau"] ** -0.5)

    def log_floor_factor(self, cluster):
        return -self.regime.floor * cluster["tau"] / 2

    def means(self, cluster, eta):
        return eta


class Glm(Response):
    """Its cells are y, one extra, and the offsets. A family gives ``outcomes`` and ``density``."""

    @property
    def n_cells(self):
        return 2 + self.n_predictors

    def settings(self):
        offsets = self.outcome + np.arange(2, self.n_cells)
        return super().settings() | {"extra": self.outcome + 1, "offsets": offsets}

    def offsets(self, table):
        return table[:, self.outcome + 2 : self.outcome + self.n_cells]

    def simulate(self, rng, cluster, table):
        self.offsets(table)[:] = rng.uniform(-0.5, 1, (len(table), self.n_predictors))
        y, extra = self.outcomes(rng, *self._arguments(cluster, table))
        table[:, self.outcome], table[:, self.outcome + 1] = y, extra

    def log_likelihood(self, cluster, table):
        y, extra = table[:, self.outcome], table[:, self.outcome + 1]
        return self.density(y, extra, *self._arguments(cluster, table))

    def _arguments(self, cluster, table):
        eta = self.eta(cluster, table)
        return eta if self.n_predictors > 1 else eta[:, 0], cluster.get("phi")

    def means(self, cluster, eta):
        return np.exp(eta)


class DispersedGlm(Glm):
    """phi = 1 / (exp(-lambda) + floor), with lambda normal."""

    dispersion_spread = 0.5

    def __init__(self, regime, **options):
        super().__init__(regime, **options)
        self.dispersion = NormalHierarchy(
            regime,
            [0],
            mean=0.8,
            spread=self.dispersion_spread,
            mean_scale=0.5,
            spread_scale=self.dispersion_spread,
        )

    def settings(self):
        return super().settings() | self.dispersion.settings("dispersion")

    def draw(self, rng, n, owners):
        first, cluster = super().draw(rng, n, owners)
        second, log_precision = self.dispersion.draw(rng, n, owners)
        phi = 1 / (np.exp(-log_precision[:, 0]) + self.regime.floor)
        return np.hstack([first, second]), cluster | {"phi": phi}

    def read(self, theta):
        return super().read(theta) | {"phi": theta[:, self.p]}


class Normal(DispersedGlm):
    kind = "normal"
    # Populations must differ in noise for the Jacobian of their whitened effects to matter.
    dispersion_spread = 2.0

    def outcomes(self, rng, eta, phi):
        return rng.normal(eta, phi**-0.5), 0

    def density(self, y, extra, eta, phi):
        return stats.norm.logpdf(y, eta, phi**-0.5)

    def means(self, cluster, eta):
        return eta


class Binomial(Glm):
    kind = "binomial"

    def outcomes(self, rng, eta, phi):
        trials = rng.integers(1, 5, len(eta))
        return rng.binomial(trials, special.expit(eta)), trials

    def density(self, y, trials, eta, phi):
        log_ways = np.log(special.comb(trials, y))
        return log_ways + y * special.log_expit(eta) + (trials - y) * special.log_expit(-eta)

    def means(self, cluster, eta):
        return special.expit(eta)


class Poisson(Glm):
    kind = "poisson"

    def outcomes(self, rng, eta, phi):
        return rng.poisson(np.exp(eta.clip(max=25))), 0

    def density(self, y, extra, eta, phi):
        return stats.poisson.logpmf(y, np.exp(eta))

    def count_columns(self):
        return [self.outcome]


class NegativeBinomial(DispersedGlm):
    kind = "negative_binomial"

    def outcomes(self, rng, eta, phi):
        return rng.poisson(rng.gamma(phi, np.exp(eta.clip(max=25)) / phi)), 0

    def density(self, y, extra, eta, phi):
        return stats.nbinom.logpmf(y, phi, phi / (phi + np.exp(eta)))

    def count_columns(self):
        return [self.outcome]


class Gamma(DispersedGlm):
    kind = "gamma"

    def outcomes(self, rng, eta, phi):
        y = np.maximum(rng.gamma(phi, np.exp(eta) / phi), 1e-300)
        return y, np.log(y)

    def density(self, y, extra, eta, phi):
        return stats.gamma.logpdf(y, phi, scale=np.exp(eta) / phi)


class Multinomial(Glm):
    kind, n_predictors = "multinomial", 3

    def outcomes(self, rng, eta, phi):
        return choose(rng, special.softmax(eta, axis=1)), 0

    def density(self, y, extra, eta, phi):
        is_class = y[:, None] == np.arange(self.n_predictors)
        return np.sum(is_class * special.log_softmax(eta, axis=1), axis=1)

    def means(self, cluster, eta):
        return special.softmax(eta, axis=1)


class VonMises(DispersedGlm):
    kind = "von_mises"

    def outcomes(self, rng, eta, phi):
        return rng.vonmises(eta, phi), 0

    def density(self, y, extra, eta, phi):
        return stats.vonmises.logpdf(y - eta, phi)

    def means(self, cluster, eta):
        length = special.i1e(cluster["phi"]) / special.i0e(cluster["phi"])
        return length[:, None] * np.hstack([np.sin(eta), np.cos(eta)])
