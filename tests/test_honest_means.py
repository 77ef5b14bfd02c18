"""Means that no default may bend: gross responses, skew, trends and weak confounders."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import mdplm
from samples import fit

pytestmark = pytest.mark.parametrize("kind", ["plain", "multilevel", "forced layer"])


def fitted(kind, y, x, **options):
    if kind == "plain":
        return fit(mdplm.DPGLM(y, x, **options), warmup=200, draws=150)
    layers = None if kind == "multilevel" else 1
    return fit(mdplm.MDPLM(y, x, layers=layers, cv=2, **options), warmup=200, draws=150)


def error_of_mean(y):
    return np.std(y) / np.sqrt(len(y))


def test_gross_responses_count_in_the_mean_and_the_tail(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 1))
    y = rng.normal(100 + 10 * x[:, 0], 10) + 10_000 * (np.arange(800) % 100 == 0)
    result = fitted(kind, y, x)
    assert abs(result.predict().mean() - y.mean()) < error_of_mean(y)
    median, top = result.predict_distribution([[0.0]]).quantile([0.5, 0.997]).iloc[0]
    assert median == pytest.approx(100, abs=10)
    assert top == pytest.approx(10_100, rel=0.1)


def test_gross_responses_in_one_group_are_its_effect(kind):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=800), "g": np.arange(800) % 2})
    y = rng.normal(100 + 10 * table.x, 10) + 10_000 * (np.arange(800) % 40 == 1)
    effect = fitted(kind, y, table).marginal_effects().iloc[1]
    assert 0 < effect.lower < 500 < effect.upper


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_fitted_values_average_to_a_skewed_response(kind, family):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 1))
    y = np.exp(rng.normal(0.5 * x[:, 0], 2))
    y = y.round() if family == "poisson" else y
    assert abs(fitted(kind, y, x, family=family).predict().mean() - y.mean()) < error_of_mean(y)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_true_trend_goes_on_as_the_glms_does(kind, family):
    rng = np.random.default_rng(0)
    x, far = rng.uniform(0, 10, (300, 1)), np.array([[15.0], [20], [40]])
    is_count = family == "poisson"
    y = rng.poisson(np.exp(0.3 * x[:, 0])) if is_count else rng.normal(2 * x[:, 0])
    law = sm.families.Poisson() if is_count else sm.families.Gaussian()
    theirs = sm.GLM(y, sm.add_constant(x), law).fit().get_prediction(sm.add_constant(far))
    ours = fitted(kind, y, x, family=family).mean_draws(far)
    assert (np.abs(ours.mean(axis=0) - theirs.predicted_mean) < 1.5 * theirs.se_mean).all()
    ratios = np.ptp(np.quantile(ours, [0.05, 0.95], axis=0), axis=0) / np.ptp(
        theirs.conf_int(alpha=0.1), 1
    )
    assert 0.8 < ratios.min() <= ratios.max() < (3 if kind == "forced layer" else 1.25)


def test_intervals_keep_widening_beyond_a_curve(kind):
    rng = np.random.default_rng(0)
    x, far = rng.uniform(0, 10, (300, 1)), [[5.0], [12], [20], [100]]
    result = fitted(kind, rng.normal(np.sin(x[:, 0]) + x[:, 0] / 2, 0.2), x)
    ends = result.credible_band(far), result.predict_distribution(far).interval(0.9)
    of_mean, of_response = np.ptp(ends, axis=1)
    assert (np.diff(np.log([of_mean, of_response])) > 0.4).all()
    assert of_response[-1] > 0.6 * of_mean[-1]


def test_a_stray_cluster_sends_no_prediction_wild(kind):
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 10, 300), 9.9, 10, 10.05, 10.1]
    y = np.r_[rng.normal(2 * x[:300]), -10, 20, 35, 50]
    np.testing.assert_allclose(fitted(kind, y, x[:, None]).predict([[20], [50]]), [40, 100], 0.2)


def test_weak_confounders_are_adjusted_for(kind):
    gaps = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(300, 20))
        t = 0.15 * x.sum(axis=1) + rng.normal(size=300)
        y, x = rng.normal(0.5 * t + 0.08 * x.sum(axis=1)), np.column_stack([t, x])
        ours = fitted(kind, y, x).contrast(x + np.eye(21)[0], x).iloc[0]
        theirs = sm.OLS(y, sm.add_constant(x)).fit()
        gaps.append(ours.estimate - theirs.params[1])
        assert ours.sd == pytest.approx(theirs.bse[1], rel=0.25)
    assert abs(np.mean(gaps)) < 0.03  # leaving them out would add 0.17


def test_a_band_covers_two_lines_with_nothing_to_cluster_on(kind):
    covered, grid = [], np.linspace(-2, 2, 9)[:, None]
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-2, 2, (200, 1))
        y = rng.normal(np.where(rng.random(200) < 0.5, 2 + x[:, 0], -2 - x[:, 0]), 0.3)
        lower, upper = fitted(kind, y, x, cluster_on=[]).credible_band(grid)
        covered.append(np.mean((lower < 0) & (upper > 0)))
    assert np.mean(covered) > 0.72  # two standard errors below 0.9


def test_counts_that_are_half_zeros_get_their_true_spread(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 1))
    mean = np.exp(1.5 + 0.5 * x[:, 0])
    y = rng.negative_binomial(3, 3 / (3 + mean)) * (rng.random(600) < 0.5)
    ours = fitted(kind, y, x, family="negative_binomial").predict_distribution().std()
    ratios = ours / np.sqrt(mean / 2 + mean**2 / 6 + mean**2 / 4)
    assert ratios.quantile([0.05, 0.95]).between(0.75, 1.33).all()
