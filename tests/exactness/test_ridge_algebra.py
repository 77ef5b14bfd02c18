"""Kernel ridge regression, against dense NumPy and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist

from mdplm._native import core


def matern(first, second):
    r = cdist(first, second)
    return (1 + r) * np.exp(-r)


@pytest.fixture(params=[(2, 1, 1), (64, 2, 1), (135, 5, 3)], ids=str)
def problem(request):
    n, d, outputs = request.param
    rng = np.random.default_rng(n)
    points = rng.normal(size=(n, d))
    targets = np.sin(points[:, :1]) + rng.normal(0, 0.3, (n, outputs))
    return points, targets, rng.uniform(0.05, 0.5, n)


def test_heights_and_left_out_fits(problem):
    points, targets, noise = problem
    system = matern(points, points) + np.diag(noise)
    heights, left_out = core.fit_ridge(*problem)
    assert_allclose(heights, np.linalg.solve(system, targets), atol=1e-9)
    for row, others in enumerate(~np.eye(len(points), dtype=bool)):
        refitted = np.linalg.solve(system[np.ix_(others, others)], targets[others])
        assert_allclose(left_out[row], system[row, others] @ refitted, atol=1e-9)


def test_prediction(problem):
    points, heights, _ = problem
    queries = np.vstack([points, 3 * points + 1, points[:1] + 1000])
    expected = matern(queries, points) @ heights
    assert_allclose(core.predict_ridge(queries, points, heights), expected, atol=1e-9)


def misfit(points, targets, noise):
    system = matern(points, points) + np.diag(noise)
    variance = np.mean(targets * np.linalg.solve(system, targets))
    log_likelihood = np.sum(stats.multivariate_normal(cov=variance * system).logpdf(targets.T))
    return -log_likelihood - targets.size * (1 + np.log(2 * np.pi)) / 2


def test_evidence_and_its_gradient(problem):
    points, targets, noise = problem
    value, gradient = core.ridge_evidence(*problem)
    assert value == pytest.approx(misfit(*problem))

    def scaled(logs):
        return misfit(points * np.exp(logs[:-1]), targets, noise * np.exp(logs[-1]))

    differences = [(scaled(step) - scaled(-step)) / 2e-4 for step in 1e-4 * np.eye(len(gradient))]
    assert_allclose(gradient, differences, atol=1e-5)
