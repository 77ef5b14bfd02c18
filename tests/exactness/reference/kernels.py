"""The covariate kernels."""

import numpy as np
from scipy import special, stats

from exactness.reference.block import Kernel
from exactness.reference.priors import (
    GammaHierarchy,
    NormalHierarchy,
    WishartHierarchy,
    diagonal_matrices,
)


def choose(rng, probabilities):
    return (rng.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


def log_normal_density(deviation, precision):
    squares = np.einsum("...i,...ij,...j->...", deviation, precision, deviation)
    return (np.linalg.slogdet(precision / (2 * np.pi))[1] - squares) / 2


def draw_deviations(rng, precision):
    upper = np.linalg.cholesky(precision).swapaxes(1, 2)
    return np.linalg.solve(upper, rng.normal(size=(*precision.shape[:2], 1)))[..., 0]


class Full(Kernel):
    kind = "full"

    def __init__(self, regime, d):
        self.n_regressors = self.d = d
        self.floors = regime.floor * np.linspace(1, 2, d)
        self.location = NormalHierarchy(regime, list(range(d)), self.kind == "full", held_tiers=d)
        self.covariance = WishartHierarchy(regime, d)

    def settings(self):
        own = {"kind": self.kind, "columns": self.columns, "floors": self.floors}
        return own | self.location.settings("location") | self.covariance.settings("covariance")

    def draw(self, rng, n, owners):
        first, mean = self.location.draw(rng, n, owners)
        second, precision = self.covariance.draw(rng, n, owners)
        return np.hstack([first, second]), {"mean": mean, "precision": precision}

    def read(self, theta):
        factor = np.zeros((len(theta), self.d, self.d))
        factor[:, np.tri(self.d, dtype=bool)] = theta[:, 2 * self.d + 1 :]
        return {"mean": theta[:, : self.d], "precision": factor.swapaxes(1, 2) @ factor}

    def simulate(self, rng, cluster, table):
        table[:, self.columns] = cluster["mean"] + draw_deviations(rng, cluster["precision"])

    def log_likelihood(self, cluster, table):
        return log_normal_density(table[:, self.columns] - cluster["mean"], cluster["precision"])

    def log_floor_factor(self, cluster):
        return -np.einsum("kii,i->k", cluster["precision"], self.floors) / 2

    def gap_patterns(self):
        return [self.columns[:1], self.columns[::-2], self.columns[1:2], self.columns]

    def complete(self, rng, cluster, table, missing):
        gaps = missing[self.columns]
        if gaps.all() or not gaps.any():
            return super().complete(rng, cluster, table, missing)
        columns, mean, precision = np.array(self.columns), cluster["mean"], cluster["precision"]
        covariance = np.linalg.inv(precision)
        marginal = np.linalg.inv(covariance[:, ~gaps][:, :, ~gaps])
        seen = table[:, columns[~gaps]] - mean[:, ~gaps]
        shift = (covariance[:, gaps][:, :, ~gaps] @ marginal @ seen[..., None])[..., 0]
        noise = draw_deviations(rng, precision[:, gaps][:, :, gaps])
        table[:, columns[gaps]] = mean[:, gaps] + shift + noise
        return log_normal_density(seen, marginal)

    def centred(self, cluster, table):
        return cluster | {"mean": table[:, self.columns]}


class Diagonal(Full):
    kind = "diagonal"

    def __init__(self, regime, d):
        super().__init__(regime, d)
        self.covariance = GammaHierarchy(regime)

    def draw(self, rng, n, owners):
        first, mean = self.location.draw(rng, n, owners)
        draws = [self.covariance.draw(rng, n, owners) for _ in range(self.d)]
        precision = diagonal_matrices(np.column_stack([values for _, values in draws]))
        recorded = np.hstack([first, *(recorded for recorded, _ in draws)])
        return recorded, {"mean": mean, "precision": precision}

    def read(self, theta):
        return {"mean": theta[:, : self.d], "precision": diagonal_matrices(theta[:, self.d : -1])}


class Categorical(Kernel):
    """The level's number, then centred dummies as regressors."""

    n_extra = 1
    scale, limits = 4.0, (1.0, 15.0)

    def __init__(self, regime, frequencies):
        self.frequencies, self.smoothing = np.array(frequencies), regime.setting(2.5)
        levels = len(frequencies)
        self.n_regressors = levels - 1
        dummies = np.eye(levels) - self.frequencies
        self.cells = np.column_stack([np.arange(levels), dummies[:, 1:]])

    def settings(self):
        return {
            "kind": "categorical",
            "columns": self.columns,
            "frequencies": self.frequencies,
            "cells": self.cells,
            "smoothing": self.smoothing,
            "smoothing_scale": self.scale,
            "smoothing_range": self.limits,
        }

    def draw(self, rng, n, owners):
        smoothing = np.full((n, 1), self.smoothing)
        if np.isnan(self.smoothing):
            prior = stats.expon(scale=self.scale)
            smoothing = prior.ppf(rng.uniform(*prior.cdf(self.limits), (n, 1)))
        masses = rng.gamma(smoothing[owners] * self.frequencies)
        return smoothing, {"p": masses / masses.sum(axis=1, keepdims=True)}

    def read(self, theta):
        return {"p": np.exp(theta)}

    def simulate(self, rng, cluster, table):
        table[:, self.columns] = self.cells[choose(rng, cluster["p"])]

    def _indicators(self, table):
        return table[:, self.columns[:1]] == self.cells[:, 0]

    def log_likelihood(self, cluster, table):
        return np.log(np.sum(cluster["p"] * self._indicators(table), axis=1))

    def centred(self, cluster, table):
        return {"p": (cluster["p"] + self._indicators(table)) / 2}


class Count(Kernel):
    """x and log x!, then the standardized x as a regressor."""

    n_regressors, n_extra = 1, 2
    unit, origin, spread = 0.8, 1.5, 2.5

    def __init__(self, regime):
        self.rate = GammaHierarchy(regime)

    def settings(self):
        own = {"unit": self.unit, "origin": self.origin, "spread": self.spread}
        return own | {"kind": "count", "columns": self.columns} | self.rate.settings("rate")

    def draw(self, rng, n, owners):
        recorded, rate = self.rate.draw(rng, n, owners)
        return recorded, {"rate": rate}

    def read(self, theta):
        return {"rate": theta[:, 0]}

    def simulate(self, rng, cluster, table):
        x = rng.poisson(np.minimum(self.unit * cluster["rate"], 1e12))
        cells = [x, special.gammaln(x + 1), (x - self.origin) / self.spread]
        table[:, self.columns] = np.column_stack(cells)

    def log_likelihood(self, cluster, table):
        return stats.poisson.logpmf(table[:, self.columns[0]], self.unit * cluster["rate"])

    def count_columns(self):
        return self.columns[:1]

    def centred(self, cluster, table):
        return {"rate": (table[:, self.columns[0]] + 0.5) / self.unit}


class Circular(Kernel):
    n_regressors = 2

    def __init__(self, regime):
        self.floor, self.concentration = regime.floor, GammaHierarchy(regime)

    def settings(self):
        own = {"kind": "circular", "columns": self.columns, "floor": self.floor}
        return own | self.concentration.settings("concentration")

    def draw(self, rng, n, owners):
        recorded, kappa = self.concentration.draw(rng, n, owners)
        return recorded, {"mu": rng.uniform(0, 2 * np.pi, len(owners)), "kappa": kappa}

    def read(self, theta):
        return {"mu": theta[:, 0] % (2 * np.pi), "kappa": theta[:, 1]}

    def simulate(self, rng, cluster, table):
        x = rng.vonmises(cluster["mu"], cluster["kappa"])
        table[:, self.columns] = np.column_stack([np.sin(x), np.cos(x)])

    def _angles(self, table):
        return np.arctan2(*table[:, self.columns].T)

    def log_likelihood(self, cluster, table):
        return stats.vonmises.logpdf(self._angles(table) - cluster["mu"], cluster["kappa"])

    def log_floor_factor(self, cluster):
        return -self.floor * cluster["kappa"] / 2

    def centred(self, cluster, table):
        return cluster | {"mu": self._angles(table)}


class Shared(Kernel):
    """One discrete distribution for all clusters. Its constant likelihood is left out."""

    n_regressors = 1
    frequencies, points = np.array([0.5, 0.2, 0.3]), np.array([-1.0, 0.3, 1.4])

    def settings(self):
        own = {"frequencies": self.frequencies, "cells": self.points}
        return own | {"kind": "shared", "columns": self.columns}

    def draw(self, rng, n, owners):
        return np.empty((n, 0)), {}

    def read(self, theta):
        return {}

    def simulate(self, rng, cluster, table):
        table[:, self.columns[0]] = rng.choice(self.points, len(table), p=self.frequencies)

    def log_likelihood(self, cluster, table):
        return np.zeros(len(table))

    def centred(self, cluster, table):
        return {}
