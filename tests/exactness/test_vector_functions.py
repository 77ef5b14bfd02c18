"""The accuracy of the core's own elementary functions."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import special

from mdplm._native import core

TILE = 64
POSITIVE = np.geomspace(1e-12, 600, 40 * TILE)
SIGNED = np.r_[-POSITIVE, POSITIVE, np.linspace(-40, 40, 40 * TILE)]


def by_tile(function, x):
    return np.concatenate([function(tile) for tile in x.reshape(-1, TILE)])


def test_exp():
    assert_allclose(by_tile(core.variates.exp, SIGNED), np.exp(SIGNED), rtol=2e-14)


def test_exp_saturates():
    x = np.resize([-np.inf, -1e300, -601, 601, 1e300, np.inf], TILE)
    assert_allclose(by_tile(core.variates.exp, x), np.exp(600 * np.sign(x)), rtol=2e-14)


def test_single_precision_exp():
    x = np.linspace(-60, 0, 5001, dtype=np.float32).astype(float)
    found = np.array([core.variates.exp_single(value) for value in x])
    assert np.all(np.abs(found / np.exp(x) - 1) < 4e-7 * (1 - x))


def test_cos():
    assert_allclose(by_tile(core.variates.cos, SIGNED), np.cos(SIGNED), rtol=0, atol=2e-13)


def test_softplus():
    found = by_tile(core.variates.softplus, SIGNED)
    assert_allclose(found, np.logaddexp(0, SIGNED), rtol=2e-14, atol=1e-15)


def test_log_gamma():
    x = np.r_[np.geomspace(1e-80, 1e15, 40 * TILE), np.arange(1, 4 * TILE + 1) / 8]
    assert_allclose(by_tile(core.variates.log_gamma, x), special.gammaln(x), rtol=1e-14, atol=1e-13)
