"""Every random draw of the core, against SciPy or quadrature."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from exactness.monte_carlo import assert_uniform
from mdplm._native import core

variates = core.variates
N = 60_000


def assert_density(draws, log_density, low, high):
    """For a positive variable, whose density need not be normalized."""
    assert low <= draws.min() and draws.max() <= high * (1 + 1e-12)
    grid = np.geomspace(low, high, 40_001)
    heights = log_density(grid)
    cdf = integrate.cumulative_trapezoid(np.exp(heights - heights.max()), grid, initial=0)
    assert_uniform(np.interp(draws, grid, cdf / cdf[-1]))


def test_uniform_and_its_successive_pairs():
    u = variates.uniform(N, 1)
    assert_uniform(u)
    assert_uniform((np.floor(8 * u[::2]) + u[1::2]) / 8)


def test_neighbouring_seeds_are_unrelated():
    assert_uniform(np.concatenate([variates.uniform(1, seed) for seed in range(10_000)]))


def test_normal():
    assert_uniform(special.ndtr(variates.normal(1_000_000, 1)))


def test_normal_tail():
    z = np.abs(variates.normal(8_000_000, 2))
    assert_uniform(stats.norm.sf(z[z > 3.6]) / stats.norm.sf(3.6))
    assert_uniform(stats.norm.sf(z[z > 2.5]) / stats.norm.sf(2.5))


@pytest.mark.parametrize("shape", [0.05, 0.5, 1, 2.5, 40, 1e6])
def test_gamma(shape):
    assert_uniform(stats.gamma.cdf(variates.gamma(N, 1, shape), shape))


@pytest.mark.parametrize("shape", [1e-4, 0.3, 1, 7])
def test_log_of_gamma(shape):
    assert_uniform(stats.loggamma.cdf(variates.log_of_gamma(N, 1, shape), shape))


@pytest.mark.parametrize("kappa", [0, 1e-9, 0.1, 2, 30, 1e7])
def test_von_mises(kappa):
    draws = variates.von_mises(N, 1, kappa)
    assert np.abs(draws).max() <= np.pi
    reach = min(np.pi, 8 / np.sqrt(kappa + 1))
    assert_density(draws + 4, lambda x: kappa * np.cos(x - 4), 4 - reach, 4 + reach)


@pytest.mark.parametrize("mean", [0.02, 1, 3.7, 60, 1e4])
def test_poisson(mean):
    counts, jitter = variates.poisson(N, 1, mean), np.random.default_rng(1).random(N)
    assert np.all(counts % 1 == 0)
    assert_uniform(stats.poisson.cdf(counts, mean) - jitter * stats.poisson.pmf(counts, mean))


def positive_definite(d):
    root = np.random.default_rng(d).normal(size=(d, d + 2))
    return root @ root.T


def directions(d):
    return [np.eye(d)[0], np.eye(d)[-1], np.random.default_rng(0).normal(size=d)]


# From 32 dimensions on, the factorization takes another path.
@pytest.mark.parametrize(("d", "degrees"), [(1, 0.7), (2, 2.0), (5, 7.5), (33, 36.0)])
def test_wishart(d, degrees):
    rate = positive_definite(d)
    draws = variates.wishart(20_000 if d < 32 else 2000, 1, degrees, rate).reshape(-1, d, d)
    inverses = np.linalg.inv(draws)
    assert_uniform(stats.chi2.cdf(np.einsum("kij,ji->k", draws, rate), degrees * d))
    for a in directions(d):
        assert_uniform(stats.chi2.cdf(draws @ a @ a / (a @ np.linalg.solve(rate, a)), degrees))
        assert_uniform(stats.chi2.cdf(a @ rate @ a / (inverses @ a @ a), degrees - d + 1))


@pytest.mark.parametrize("d", [1, 4, 33])
def test_multivariate_normal(d):
    precision, shift = positive_definite(d), np.linspace(1, -2, d)
    draws = variates.multivariate_normal(20_000, 1, shift, precision).reshape(-1, d)
    deviations = draws - np.linalg.solve(precision, shift)
    assert_uniform(stats.chi2.cdf(np.sum(deviations @ precision * deviations, axis=1), d))
    for a in directions(d):
        assert_uniform(special.ndtr(deviations @ a / np.sqrt(a @ np.linalg.solve(precision, a))))


LOG_CONCAVE = {
    "normal": (lambda x: (-x * x / 2, -x), -np.inf, np.inf, 0.3, stats.norm()),
    "far_guess": (lambda x: (-50 * x * x, -100 * x), -np.inf, np.inf, 300, stats.norm(0, 0.1)),
    "truncated": (lambda x: (-x * x / 2, -x), 1, 2.5, 0, stats.truncnorm(1, 2.5)),
    "gamma": (lambda x: (2 * np.log(x) - x, 2 / x - 1), 0, np.inf, 1, stats.gamma(3)),
    "straight": (lambda x: (-x, -1), 0, np.inf, 1, stats.expon()),
    "flat": (lambda x: (0, 0), -1, 4, 0, stats.uniform(-1, 5)),
    "kinked": (lambda x: (-abs(x), -np.sign(x)), -np.inf, np.inf, 0.2, stats.laplace()),
}


@pytest.mark.parametrize("name", LOG_CONCAVE)
def test_adaptive_rejection(name):
    *arguments, distribution = LOG_CONCAVE[name]
    assert_uniform(distribution.cdf(variates.log_concave(10_000, 1, *arguments)))


@pytest.mark.parametrize(
    "tangent",
    [
        lambda x: (-np.log1p(x * x), -2 * x / (1 + x * x)),
        lambda x: (np.log(np.cosh(2 * x)) - x * x / 2, 2 * np.tanh(2 * x) - x),
        lambda x: (-x * x / 2, -3 * x),
    ],
    ids=["cauchy", "two_modes", "wrong_slope"],
)
def test_adaptive_rejection_refuses_what_is_not_log_concave(tangent):
    with pytest.raises(ValueError, match="not log-concave"):
        variates.log_concave(200, 1, tangent, -20, 20, 0.1)


def log_inverse_chi_squared(x):
    return stats.invgamma.logpdf(x, 0.5, scale=0.5)


@pytest.mark.parametrize(
    ("clusters", "units", "limit"),
    [(1, 1, 100), (1, 10**6, 100), (4, 50, 1e4), (6, 6, 1e6), (400, 5000, 100), (3, 20, 0.01)],
)
def test_concentration(clusters, units, limit):
    def log_density(alpha):
        likelihood = clusters * np.log(alpha) + special.betaln(alpha, units)
        return log_inverse_chi_squared(alpha) + likelihood

    assert_density(variates.concentration(N, 1, clusters, units, limit), log_density, 1e-4, limit)


@pytest.mark.parametrize("limits", [(0.1, 1e4), (2.5, 30.0)])
@pytest.mark.parametrize(
    ("d", "clusters", "degrees"),
    [(1, 1, 3), (1, 30, 1), (2, 1, 4), (2, 1, 900), (3, 4, 6), (8, 20, 12)],
)
def test_degrees(d, clusters, degrees, limits):
    precisions = stats.wishart(degrees, np.eye(d) / degrees).rvs(clusters, random_state=1)
    precisions = np.reshape(precisions, (clusters, d, d))
    log_determinant, trace = np.linalg.slogdet(precisions)[1].sum(), np.einsum("kii->", precisions)

    def log_density(excess):
        rho = excess + d - 1
        normalizer = rho * d / 2 * np.log(rho / 2) - special.multigammaln(rho / 2, d)
        likelihood = clusters * normalizer + (rho - d - 1) / 2 * log_determinant - rho * trace / 2
        return log_inverse_chi_squared(excess) + likelihood

    draws = variates.degrees(20_000, 1, d, clusters, log_determinant - trace, limits)
    assert_density(draws - (d - 1), log_density, *limits)
