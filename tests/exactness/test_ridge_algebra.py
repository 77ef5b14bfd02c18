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
    return (1 - share) * (1 + r) * np.exp(-r) + share * np.exp(-gaps @ kernel.laplace)


def crowding(kernel, similarities):
    return np.sum((kernel.nugget + 2 - 2 * similarities) ** -4, axis=-1)


def system(kernel, points, weights):
    return similarity(kernel, points, points) + np.diag(kernel.nugget / weights)


@pytest.fixture(params=[(2, 1, 1), (64, 2, 1), (65, 3, 2), (135, 5, 3)], ids=str)
def problem(request):
    n, d, outputs = request.param
    rng = np.random.default_rng(n)
    points = rng.normal(size=(n, d))
    points[n // 2 :: 9] = points[0]
    targets = np.sin(points[:, :1]) + rng.normal(0, 0.3, (n, outputs))
    caps = np.where(np.arange(d) == 1, 0.8, np.inf)
    kernel = Kernel(*rng.uniform(0.2, 1.5, (2, d)), caps, 0.3, 0.2)
    return kernel, points, targets, rng.uniform(0.5, 2, n)


def test_heights_and_left_out_fits(problem):
    kernel, points, targets, weights = problem
    matrix = system(kernel, points, weights)
    heights, left_out, crowded = core.fit_ridge(*problem)
    assert_allclose(heights, np.linalg.solve(matrix, targets), atol=1e-9)
    for row, others in enumerate(~np.eye(len(points), dtype=bool)):
        refitted = np.linalg.solve(matrix[np.ix_(others, others)], targets[others])
        assert_allclose(left_out[row], matrix[row, others] @ refitted, atol=1e-9)
        assert crowded[row] == pytest.approx(crowding(kernel, matrix[row, others]))


def test_prediction(problem):
    kernel, points, heights, _ = problem
    queries = np.vstack([points, 3 * points + 1, points[:1] + 1000])
    similarities = similarity(kernel, queries, points)
    fit, crowded = core.predict_ridge(kernel, points, heights, queries)
    assert_allclose(fit, similarities @ heights, atol=1e-9)
    assert_allclose(crowded, crowding(kernel, similarities))


def misfit(kernel, points, targets, weights):
    matrix = system(kernel, points, weights)
    variance = np.mean(targets * np.linalg.solve(matrix, targets))
    log_likelihood = np.sum(stats.multivariate_normal(cov=variance * matrix).logpdf(targets.T))
    return -log_likelihood - targets.size * (1 + np.log(2 * np.pi)) / 2


def test_evidence_and_its_gradient(problem):
    kernel, *data = problem
    value, gradient = core.ridge_evidence(*problem)
    assert value == pytest.approx(misfit(*problem))

    def moved(logs):
        scales = np.exp(logs[:-2]).reshape(2, -1) * [kernel.matern, kernel.laplace]
        share = special.expit(special.logit(kernel.laplace_share) + logs[-2])
        return misfit(Kernel(*scales, kernel.caps, share, kernel.nugget * np.exp(logs[-1])), *data)

    differences = [(moved(step) - moved(-step)) / 2e-4 for step in 1e-4 * np.eye(len(gradient))]
    assert_allclose(gradient, differences, atol=1e-5)
