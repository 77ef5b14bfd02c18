"""The Gaussian process, and the noise scale built on it."""

import numpy as np
import pytest
from sklearn.linear_model import LassoCV

from mdplm._native import core
from mdplm.gp import patches
from mdplm.gp.kernel import LEVEL_GAP, Kernel, Points, fit_kernel
from mdplm.gp.linear import fit_line
from mdplm.gp.paths import PriorPaths
from mdplm.gp.process import GaussianProcess
from mdplm.layers.direction import DirectionAt
from mdplm.layers.noise import NoiseScale
from mdplm.running import Monitor, Runner
from samples import rmse


def unbounded(values):
    width = values.shape[1]
    return Points(values, np.arange(width), {}, np.zeros(width, dtype=bool))


def smoothed(kernel, points, targets, weights):
    """The process around a constant: its mean as a function, itself, and its left-out values."""
    process, kriged, level = GaussianProcess.fit(
        kernel, points, targets, weights, np.ones((len(points), 1)), np.zeros(1, int), Runner()
    )
    return lambda x: level + process.means(x), process, kriged.mean


def test_patches_follow_a_curve_and_leave_each_row_out():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 12, (3 * patches.PATCH_ROWS, 2))
    curve = np.sin(points).sum(axis=1, keepdims=True)
    targets = curve + rng.normal(0, 0.3, curve.shape)
    kernel = Kernel(np.ones(2), np.full(2, 0.05), np.full(2, np.inf), 0.3, 0.2)
    mean, process, left_out = smoothed(kernel, points, targets, np.ones(len(points)))
    fitted = mean(points)
    assert isinstance(process.patches, patches.Cut)
    assert max(rmse(left_out, curve), rmse(fitted, curve)) < 0.1
    assert rmse(fitted, targets) < 0.3 < rmse(left_out, targets) * 1.02


def test_the_kernel_gives_a_wave_to_its_smooth_part_and_steps_to_its_rough_one():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (800, 3))
    truth = np.sin(2 * x[:, :1]) + np.floor(x[:, 1:2]) % 2
    data = unbounded(x[:400]), truth[:400] + rng.normal(0, 0.05, (400, 1)), np.ones(400)
    kernel = fit_kernel(*data, 400, Monitor())
    assert kernel.laplace.argmax() == 1
    assert kernel.matern.argmax() == 0
    assert rmse(smoothed(kernel, x[:400], *data[1:])[0](x[400:]), truth[400:]) < 0.2


@pytest.mark.parametrize("cause", ["prediction", "isolation", "place", "nothing"])
def test_the_noise_scale_follows_each_of_its_signs(cause):
    rng = np.random.default_rng(0)
    prediction, isolation, *x = rng.uniform(-1, 1, (4, 2000))
    logs = {"prediction": -prediction, "isolation": isolation, "place": np.sin(np.pi * x[0])}
    truth = logs.get(cause, np.zeros(2000))
    old, new = slice(1000), slice(1000, None)

    def at(part):
        return DirectionAt(
            *np.zeros((2, 1000, 1)),
            unbounded(np.transpose(x)[part]),
            isolation[part],
            np.zeros(1000),
        )

    errors = 7 * np.exp(truth[old]) * rng.normal(size=1000)
    model, own = NoiseScale.fit(at(old), prediction[old], errors, Monitor())
    assert rmse(np.log(own), truth[old]) < 0.2
    assert rmse(np.log(model.at(at(new), prediction[new])), truth[new]) < 0.2


@pytest.mark.parametrize("smoothness", [1.5, 2.5])
def test_prior_paths_have_the_kernels_covariance(smoothness):
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.normal(size=(30, 2)), LEVEL_GAP * rng.integers(3, size=30)])
    caps = np.array([np.inf, np.inf, LEVEL_GAP])
    kernel = Kernel(np.array([1, 0.3, 1]), np.array([0.2, 1, 0.7]), caps, 0.4, 0.1, smoothness)
    paths = np.hstack([PriorPaths.draw(kernel, {2: 3}, 1000, rng).at(points) for _ in range(8)])
    assert rmse(np.cov(paths), core.kernel_matrix(kernel, points, points)) < 0.025


def test_slopes_beside_the_process_are_free_of_its_curve():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (400, 1))
    linear = np.sin(3 * x) + rng.normal(size=(400, 1))
    targets = rng.normal(3 * np.sin(3 * x) + 0.5 * linear, 0.1)
    kernel = Kernel(np.ones(1), np.ones(1), np.full(1, np.inf), 0.01, 0.001)
    design = np.hstack([np.ones((400, 1)), linear, rng.normal(size=(400, 6))])
    process, _, slopes = GaussianProcess.fit(
        kernel, x, targets, np.ones(400), design, np.arange(8), Runner()
    )
    assert slopes[1].item() == pytest.approx(0.5, abs=0.03)
    assert np.median(np.abs(slopes[2:])) < 0.001  # least squares would have 0.0035
    assert rmse(slopes[0] + process.at(x).mean, 3 * np.sin(3 * x)) < 0.06


def test_the_line_leaves_each_row_out_too():
    rng = np.random.default_rng(0)
    x, design, weights = rng.normal(size=(30, 2)), rng.normal(size=(30, 12)), rng.uniform(1, 2, 30)
    targets = design[:, :2] + rng.normal(size=(30, 2))
    kernel = Kernel(np.ones(2), np.ones(2), np.full(2, np.inf), 0.2, 0.5, 2.5)
    left_out = GaussianProcess.fit(
        kernel, x, targets, weights, design, np.arange(12), Runner(), is_sparse=False
    )[1].mean
    covariance = core.kernel_matrix(kernel, x, x) + np.diag(0.5 / weights)
    # Each slope but the first has a row's worth of prior precision.
    variances = 30 / np.diag(design.T @ np.linalg.solve(covariance, design))
    covariance += design * np.r_[1e7, variances[1:]] @ design.T
    for row, others in enumerate(~np.eye(30, dtype=bool)):
        heights = np.linalg.solve(covariance[np.ix_(others, others)], targets[others])
        np.testing.assert_allclose(left_out[row], covariance[row, others] @ heights, atol=1e-4)


def test_a_line_on_more_columns_than_rows_is_as_good_as_the_lasso():
    ratios = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = np.column_stack(
            [np.ones(1100), rng.normal(size=(1100, 1)) + rng.normal(size=(1100, 200))]
        )
        y = rng.normal(x[:, 1:9] @ rng.normal(size=8))
        slopes = fit_line(x[:100], np.arange(201), y[:100, None], np.ones(100), is_sparse=True)
        theirs = LassoCV(cv=3).fit(x[:100], y[:100]).predict(x[100:])
        ratios.append(rmse(x[100:] @ slopes[:, 0], y[100:]) / rmse(theirs, y[100:]))
    assert np.mean(ratios) < 1.05


def test_noise_does_not_pass_for_a_rough_signal():
    rng = np.random.default_rng(0)
    # Wrong weights make a white process fit these targets better than the nugget can.
    x, weights = rng.normal(size=(300, 6)), rng.uniform(0.4, 1.6, 300)
    y = rng.normal(size=(300, 1))
    kernel = fit_kernel(unbounded(x), y, weights, 300, Monitor())
    assert kernel.nugget > 0.5
    assert smoothed(kernel, x, y, weights)[0](x).var() < 0.05
