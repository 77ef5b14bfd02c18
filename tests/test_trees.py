"""Boosted trees, and what they add to the overfit direction."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import mdplm
from mdplm._native import core
from mdplm.running import Monitor
from mdplm.trees import fit_trees
from samples import fit, rmse


def test_a_leaf_is_the_shrunken_mean_of_its_fitted_rows():
    rng = np.random.default_rng(0)
    bins, weights = rng.integers(9, size=(1, 3, 200)), rng.uniform(0.5, 2, (1, 200))
    targets = rng.normal(5.0 * (bins[:, [0]] > 4), size=(1, 2, 200))
    residuals = targets.astype(np.float32)
    columns, cuts, leaves = core.grow_trees(bins, weights, residuals, 150, 1, 3, 0.5, 1)
    leaf = 2 ** np.arange(3) @ (bins[0, columns] > cuts[:, None])
    sums = [np.bincount(leaf[:150], (weights[0] * y)[:150], 8) for y in targets[0]]
    expected = 0.5 * np.array(sums) / (np.bincount(leaf[:150], weights[0, :150], 8) + 3)
    assert_allclose(leaves.reshape(8, 2).T, expected, atol=1e-5)
    assert_allclose(residuals[0], targets[0] - expected[:, leaf], atol=1e-5)
    predicted = core.sum_trees(bins[0].T, [columns], [cuts + 0.5], leaves.reshape(1, 8, 2))
    assert_allclose(predicted.reshape(200, 2).T, expected[:, leaf], atol=1e-5)


@pytest.mark.parametrize("unit", [1e-60, 1, 1e60])
def test_trees_find_thresholds_and_levels_and_their_left_out_errors_are_honest(unit):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(4000, 3)), rng.integers(20, size=4000)])
    truth = 3.0 * (x[:, :1] > 0.5) * (x[:, 1:2] < 0) + x[:, 3:] % 2
    y = rng.normal(truth, 0.5)
    trees, left_out = fit_trees(x[:2000], {3: 20}, unit * y[:2000], np.ones(2000), 0.1, Monitor())
    predicted = trees.at(x[2000:]) / unit
    assert rmse(predicted, truth[2000:]) < 0.25
    assert 0.96 < rmse(left_out / unit, y[:2000]) / rmse(predicted, y[2000:]) < 1.1


def test_an_identifier_of_a_few_rows_does_not_flatter_the_left_out_errors():
    rng = np.random.default_rng(0)
    x, y = rng.integers(400, size=(1000, 1)).astype(float), rng.normal(size=(1000, 1))
    assert rmse(fit_trees(x, {0: 400}, y, np.ones(1000), 0.1, Monitor())[1], y) > 0.99 * y.std()


def test_thresholds_in_a_yes_or_no_response_survive_save_and_load(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 5))).add_prefix("x")
    table["g"] = rng.choice(list("abcd"), 3000)
    is_high = ((table.x0 > 0.4) & (table.x1 < 0.3)) ^ ((table.x2 > 1) & table.g.isin(["a", "c"]))
    chance = special.expit(6 * is_high - 3)
    table["y"] = rng.random(3000) < chance
    result = fit(mdplm.MDPLM.from_formula("y ~ .", table[:1000]), chains=2, warmup=50, draws=20)
    assert result._fit.stack.steps[0].tree_share > 0.3
    plain, final = (result.predict(table[1000:], layer=k) for k in (0, None))
    assert rmse(final, chance[1000:]) < 0.75 * rmse(plain, chance[1000:])
    result.save(tmp_path / "model")
    pd.testing.assert_series_equal(mdplm.load(tmp_path / "model").predict(table[1000:]), final)


def test_the_probabilities_of_a_rare_label_stay_calibrated():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=(3000, 3))
    chance = np.where((x[:, 0] > 3) & (x[:, 1] > 1), 0.9, 0.02)
    model = mdplm.MDPLM(rng.random(1000) < chance[:1000], x[:1000], layers=1, noise_rates=[0.1])
    result = fit(model, chains=2, warmup=50, draws=20)
    overfit = special.expit(result._fit.stack.predict(result._fit.training.rows).seen.x[:, -1])
    assert overfit.mean() == pytest.approx(chance.mean(), abs=0.02)
    assert rmse(result.predict(x[1000:]), chance[1000:]) < 0.1
