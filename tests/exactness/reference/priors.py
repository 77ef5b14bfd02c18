"""The hierarchical priors.

``draw(rng, n, owners)`` draws ``n`` sets of hyperparameters, and a cluster's value from set
``owner`` for each owner. It returns the hyperparameters that a chain records, and the values.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

TAIL_DEGREES = 8.0
DEGREES_RANGE = (3.0, 12.0)


@dataclass(frozen=True)
class Regime:
    """Whether the hyperparameters are sampled, and the variance floor."""

    is_sampled: bool
    floor: float

    def setting(self, fixed):
        return np.nan if self.is_sampled else fixed


def truncated_inverse_chi_squared(rng, n, low, high):
    """1 / Z^2 for a standard normal Z."""
    return stats.norm.ppf(rng.uniform(*stats.norm.cdf([high**-0.5, low**-0.5]), n)) ** -2


def gamma(rng, shape, rate, size=None):
    return rng.gamma(shape, 1 / rate, size)


def wishart(rng, degrees, rate, owners=slice(None)):
    """One draw for each owner of a matrix in ``rate``, by Bartlett's decomposition."""
    root = np.linalg.cholesky(np.linalg.inv(rate))[owners]
    index = np.arange(root.shape[-1])
    degrees = np.broadcast_to(degrees, len(rate))[owners]
    triangle = np.tril(rng.normal(size=root.shape))
    triangle[:, index, index] = np.sqrt(rng.chisquare(degrees[:, None] - index))
    factor = root @ triangle
    return factor @ factor.swapaxes(1, 2)


def diagonal_matrices(diagonals):
    return diagonals[..., None] * np.eye(diagonals.shape[-1])


def named(name, **values):
    return {f"{name}_{key}": value for key, value in values.items()}


@dataclass
class NormalHierarchy:
    """b ~ N(m, V^-1), with half-t standard deviations for both b and m."""

    regime: Regime
    tiers: list[int]
    full: bool = False
    held_tiers: int = 0
    held_mean: bool = False
    mean: float = 0.2
    spread: float = 0.5
    mean_scale: float = 0.6
    spread_scale: float = 0.8

    def settings(self, name):
        return named(
            name,
            tiers=self.tiers,
            held_tiers=self.held_tiers,
            held_mean=self.held_mean,
            full=self.full,
            mean=self.regime.setting(self.mean),
            spread=self.regime.setting(self.spread),
            mean_scale=self.mean_scale,
            spread_scale=self.spread_scale,
            tail_degrees=TAIL_DEGREES,
        )

    def draw(self, rng, n, owners):
        mean, precision = self._draw_hyperparameters(rng, n)
        root = np.linalg.cholesky(np.linalg.inv(precision))[owners]
        noise = np.einsum("kij,kj->ki", root, rng.normal(size=root.shape[:2]))
        return np.hstack([mean, np.einsum("nii->ni", precision)]), mean[owners] + noise

    def _draw_hyperparameters(self, rng, n):
        nu, p, by_tier = TAIL_DEGREES, len(self.tiers), (n, max(self.tiers) + 1)
        if not self.regime.is_sampled:
            return np.full((n, p), self.mean), diagonal_matrices(np.full((n, p), self.spread**-2))
        e = gamma(rng, 0.5, self.mean_scale**-2, by_tier)
        mean = rng.normal(0, gamma(rng, nu / 2, nu * e)[:, self.tiers] ** -0.5)
        if self.held_mean:
            mean = self.mean_scale * rng.standard_t(nu, (n, p))
        c = gamma(rng, 0.5, self.spread_scale**-2, by_tier)
        c[:, : self.held_tiers] = self.spread_scale**2 / 2
        c = c[:, self.tiers]
        if self.full:
            return mean, wishart(rng, nu + p - 1, diagonal_matrices(2 * nu * c))
        return mean, diagonal_matrices(gamma(rng, nu / 2, nu * c))


@dataclass
class WishartHierarchy:
    """S ~ Wishart(rho, (rho W)^-1), with W ~ Wishart(d, scale I / d)."""

    regime: Regime
    d: int = 1
    degrees: float = 5.0
    variance: float = 0.8
    scale: float = 0.7

    def settings(self, name):
        return named(
            name,
            degrees=self.regime.setting(self.degrees),
            variance=self.regime.setting(self.variance),
            scale=self.scale,
            degrees_range=DEGREES_RANGE,
        )

    def draw_degrees(self, rng, n):
        if self.regime.is_sampled:
            return self.d - 1 + truncated_inverse_chi_squared(rng, n, *DEGREES_RANGE)
        return np.full(n, self.d - 1 + self.degrees)

    def draw(self, rng, n, owners):
        rho, identity = self.draw_degrees(rng, n), diagonal_matrices(np.ones((n, self.d)))
        w = self.variance * identity
        if self.regime.is_sampled:
            w = wishart(rng, self.d, self.d / self.scale * identity)
        recorded = np.column_stack([rho, np.einsum("nii->ni", w)])
        return recorded, wishart(rng, rho, rho[:, None, None] * w, owners)


class GammaHierarchy(WishartHierarchy):
    """tau ~ Gamma(a / 2, rate a theta / 2), with theta ~ Gamma(1 / 2, rate 1 / (2 scale))."""

    def draw(self, rng, n, owners):
        a, theta = self.draw_degrees(rng, n), np.full(n, self.variance)
        if self.regime.is_sampled:
            theta = gamma(rng, 0.5, 0.5 / self.scale, n)
        return np.column_stack([a, theta]), gamma(rng, a[owners] / 2, (a * theta)[owners] / 2)
