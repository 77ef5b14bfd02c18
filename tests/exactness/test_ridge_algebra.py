"""Kernel ridge regression, against dense NumPy and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from mdplm._native import core
from mdplm.gp.kernel import Kernel


def similarity(kernel, first, second):
    gaps = np.minimum(np.abs(first[:, None] - second), kernel.caps)
    r, share = np.linalg.norm(gaps * kernel.matern, axis=2), kernel.laplace_share
    order, r = kernel.smoothness, np.maximum(r, 1e-30)
    matern = 2 ** (1 - order) / special.gamma(order) * r**order * special.kv(order, r)
    return (1 - share) * matern + share * np.exp(-gaps @ kernel.laplace)


def crowding(kernel, similarities):
    return np.sum((kernel.nugget + 2 - 2 * similarities) ** -4, axis=-1)


def system(kernel, points, weights):
    return similarity(kernel, points, points) + np.diag(kernel.nugget / weights)


@pytest.fixture(
    params=[(2, 1, 1, 1.5), (64, 2, 1, 2.5), (65, 3, 2, 1.5), (135, 5, 3, 2.5)], ids=str
)
def problem(request):
    n, d, outputs, smoothness = request.param
    rng = np.random.default_rng(n)
    points = rng.normal(size=(n, d))
    points[n // 2 :: 9] = points[0]
    targets = np.sin(points[:, :1]) + rng.normal(0, 0.3, (n, outputs))
    caps = np.where(np.arange(d) == 1, 0.8, np.inf)
    kernel = Kernel(*rng.uniform(0.2, 1.5, (2, d)), caps, 0.3, 0.2, smoothness)
    return kernel, points, targets, rng.uniform(0.5, 2, n)


def test_heights_and_left_out_fits(problem):
    kernel, points, targets, weights = problem
    matrix = system(kernel, points, weights)
    heights, precisions, crowded = core.fit_ridge(*problem)
    left_out = targets - heights / precisions[:, None]
    assert_allclose(heights, np.linalg.solve(matrix, targets), atol=1e-9)
    for row, others in enumerate(~np.eye(len(points), dtype=bool)):
        refitted = np.linalg.solve(matrix[np.ix_(others, others)], targets[others])
        # The precisions are computed in single precision.
        assert_allclose(left_out[row], matrix[row, others] @ refitted, atol=1e-5)
        assert crowded[row] == pytest.approx(crowding(kernel, matrix[row, others]))


def test_prediction(problem):
    kernel, points, heights, _ = problem
    queries = np.vstack([points, 3 * points + 1, points[:1] + 1000])
    similarities = similarity(kernel, queries, points)
    fit, crowded = core.predict_ridge(kernel, points, heights, queries)
    assert_allclose(fit, similarities @ heights, atol=1e-9)
    assert_allclose(crowded, crowding(kernel, similarities))


def covariance(problem, logs):
    """With the parameters moved by ``logs``, and at the best variance before that."""
    kernel, points, targets, weights = problem
    variance = np.mean(targets * np.linalg.solve(system(kernel, points, weights), targets))
    scales = np.exp(logs[:-3]).reshape(2, -1) * [kernel.matern, kernel.laplace]
    share = special.expit(special.logit(kernel.laplace_share) + logs[-3])
    moved = Kernel(*scales, kernel.caps, share, kernel.nugget * np.exp(logs[-2]), kernel.smoothness)
    return variance * np.exp(logs[-1]) * system(moved, points, weights)


def derivatives(function, problem):
    steps = 1e-4 * np.eye(2 * problem[1].shape[1] + 3)
    values = [[function(covariance(problem, side * step)) for step in steps] for side in (1, -1)]
    return np.subtract(*values) / 2e-4


def test_the_gradient_of_the_evidence(problem):
    targets, n = problem[2], len(problem[2])
    exact = derivatives(
        lambda c: -np.sum(stats.multivariate_normal(cov=c).logpdf(targets.T)), problem
    )
    gradient, information = core.ridge_evidence(*problem, np.sqrt(n) * np.eye(n))
    assert_allclose(gradient, exact, atol=1e-4)
    # With m probes, the error is about 1 / sqrt(m) of the gradient's own standard deviation.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (n, 2500))
    errors = core.ridge_evidence(*problem, signs)[0] - exact
    assert (np.abs(errors) < 0.15 * np.sqrt(np.diag(information)) + 0.01).all()


def test_the_average_information(problem):
    kernel, points, targets, weights = problem
    problem, n = (kernel, points, targets[:, :1], weights), len(points)
    inverse = np.linalg.inv(covariance(problem, np.zeros(2 * points.shape[1] + 3)))
    changes = derivatives(lambda c: c @ inverse @ targets[:, 0], problem)
    information = core.ridge_evidence(*problem, np.ones((n, 1)))[1]
    assert_allclose(information, changes @ inverse @ changes.T / 2, atol=2e-5)
