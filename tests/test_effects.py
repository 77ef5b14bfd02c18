"""Draws of the mean, and the effects, bands and checks made from them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats

import mdplm
from mdplm.layers.stack import Stack
from samples import FAMILIES, curved, fit, of_family, quick, rmse


def trial(n=300, seed=0):
    """The effect of t is 1 in the north and 3 in the south."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.uniform(-2, 2, n), "t": rng.integers(2, size=n)})
    table["site"] = rng.choice(["south", "north"], n)
    effect = np.where(table.site == "north", 1, 3)
    return table.assign(y=rng.normal(5 + np.sin(2 * table.x) + effect * table.t, 0.3))


TRIAL = trial()


@pytest.fixture(scope="module")
def layered():
    return quick("y ~ .", TRIAL, mdplm.MDPLM)


@pytest.mark.parametrize("family", FAMILIES)
def test_draws_average_to_the_prediction_whatever_their_neighbours(family):
    table = of_family(family, 120)
    table.loc[::9, "b"] = np.nan
    result = quick("y ~ .", table, mdplm.MDPLM, family=family)
    draws = result.mean_draws(table)
    is_angle = family == "von_mises"
    average = stats.circmean(draws, np.pi, -np.pi, axis=0) if is_angle else draws.mean(axis=0)
    np.testing.assert_allclose(average, result.predict(table), atol=1e-7)
    np.testing.assert_allclose(result.mean_draws(table.iloc[[9, 4]]), draws[:, [9, 4]], atol=1e-6)
    assert draws.std(axis=0).min() > 0


@pytest.mark.parametrize("options", [{"groups": "id"}, {"procedure": "published"}])
def test_other_kinds_of_layer_have_draws_too(options):
    table = curved().assign(id=np.arange(200) % 20)
    result = quick("y ~ a + b", table, mdplm.MDPLM, layers=1, noise_rates=[0.1], cv=2, **options)
    np.testing.assert_allclose(result.mean_draws().mean(axis=0), result.predict(), atol=1e-9)
    assert (table.a.abs() + table.b).between(*result.credible_band()).mean() > 0.75


def test_a_layers_band_covers_and_widens_away_from_the_data(layered):
    new = trial(500, seed=1)
    truth = 5 + np.sin(2 * new.x) + np.where(new.site == "north", 1, 3) * new.t
    assert 0.8 < truth.between(*layered.credible_band(new)).mean() < 0.995
    inside, outside = layered.mean_draws({"x": [0, 5], "t": [0, 0], "site": ["north"] * 2}).std(0)
    assert outside > 5 * inside


def test_a_needless_layer_does_not_count_the_lines_uncertainty_twice():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=400), "t": rng.integers(2, size=400)})
    table["y"] = rng.normal(table.x + table.t)
    result = quick("y ~ .", table, mdplm.MDPLM, layers=1, noise_rates=[0.1], cv=2)
    ours, theirs = result.marginal_effects(), smf.ols("y ~ x + t", table).fit()
    np.testing.assert_allclose(ours.sd, theirs.bse[1:], rtol=0.25)
    np.testing.assert_allclose(ours.estimate, theirs.params[1:], atol=0.05)


def test_contrasts_are_averages_of_the_draws(layered, monkeypatch):
    a, b = TRIAL.assign(t=1), TRIAL.assign(t=0)
    high, low = layered.mean_draws(a), layered.mean_draws(b)
    monkeypatch.setattr(Stack, "rows_for_draws", 70)
    whole, draws = layered.contrast(a, b, level=0.8), (high - low).mean(axis=1)
    expected = [draws.mean(), draws.std(), *np.quantile(draws, [0.1, 0.9])]
    np.testing.assert_allclose(whole, [expected])
    ratio = layered.contrast(a, b, scale="ratio").estimate.item()
    assert ratio == pytest.approx(high.mean() / low.mean())
    by_site = layered.contrast(a, b, by="site")
    assert list(by_site.index) == ["north", "south"]
    np.testing.assert_allclose(by_site.estimate, [1, 3], atol=0.15)
    effects = layered.marginal_effects(by="site")
    np.testing.assert_allclose(effects.groupby("site").nth(1), by_site)
    with pytest.raises(ValueError, match="must be the same"):
        layered.contrast(a, b[:5])


def test_a_column_that_is_constant_in_the_rows_given_has_its_effect(layered):
    effects = layered.marginal_effects(TRIAL.query("t == 1 and site == 'south'").assign(x=0.0))
    np.testing.assert_allclose(effects.estimate[:2], [2, 3], rtol=0.2)
    assert (effects.lower < effects.upper).all()


def test_effects_average_over_every_row():
    table = curved(3000).assign(y=lambda t: t.y + 3 * t.a * t.b)
    result = quick("y ~ a * b", table[:300])
    step = result.contrast(table.assign(b=table.b + 1e-3), table).estimate.item() / 1e-3
    assert result.marginal_effects(table).estimate["b"] == pytest.approx(step, abs=0.005)


def test_effects_on_classes_sum_to_zero():
    table = of_family("multinomial", 150)
    result = quick("y ~ .", table)
    change = result.contrast(table.assign(b=1), table.assign(b=0), by=table.a > 0)
    assert list(change.index[:3]) == [(False, "p"), (False, "q"), (False, "r")]
    np.testing.assert_allclose(change.estimate.groupby(level=0).sum(), 0, atol=1e-9)


def test_partial_dependence_follows_the_curve(layered):
    curve = layered.partial_dependence("x").estimate
    assert rmse(curve - curve.mean(), np.sin(2 * curve.index)) < 0.1
    assert list(layered.partial_dependence("site").index) == ["north", "south"]
    assert layered.plot_effect("site").has_data()


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial", "multinomial"])
def test_quantile_residuals_are_standard_normal(family):
    result = quick("y ~ .", of_family(family), mdplm.MDPLM, family=family)
    for residuals in (
        result.quantile_residuals(),
        result.quantile_residuals(of_family(family, seed=1)),
    ):
        assert stats.kstest(residuals, "norm").statistic < 0.1


def test_the_exported_likelihood_is_the_whole_models_with_each_row_left_out():
    def wavy(seed):
        x = np.random.default_rng(seed).uniform(-2, 2, (400, 3))
        return np.sin(3 * x[:, 0]) * np.cos(2 * x[:, 1]) + x[:, 2] / 20, x[:, :2]

    result, (y, x) = fit(mdplm.MDPLM(*wavy(0), layers=1, cv=3)), wavy(1)
    logs = result.to_arviz().log_likelihood["y"].to_numpy().reshape(-1, 400)
    exported = np.mean(special.logsumexp(logs, axis=0) - np.log(len(logs)))
    plain, whole = (result.predict_distribution(x, layer=k).logpdf(y).mean() for k in (0, 1))
    assert abs(exported - whole) < 0.15 < (whole - plain) / 2


@pytest.mark.parametrize("name", ["km/h", "row", "chain", "draw"])
def test_any_response_name_can_be_exported(name):
    table = curved(40)
    exported = fit(mdplm.DPLM(table.y.rename(name), table[["a"]])).to_arviz()
    [variable] = exported.log_likelihood.data_vars
    assert "/" not in variable
    assert variable not in exported.log_likelihood.dims


class TestGaps:
    @staticmethod
    def wavy(n, seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.uniform(-2, 2, (n, 2)), columns=["a", "b"])
        return table.assign(y=rng.normal(np.sin(2 * table.a) * np.cos(2 * table.b), 0.05)), rng

    def test_a_mostly_empty_column_costs_little(self):
        table, rng = self.wavy(700, 0)
        table["empty"] = np.where(rng.random(700) < 0.9, np.nan, rng.normal(size=700))
        without, with_it = (
            rmse(quick(formula, table[:300], mdplm.MDPLM).predict(table[300:]), table.y[300:])
            for formula in ("y ~ a + b", "y ~ .")
        )
        assert with_it < 1.2 * without

    def test_rows_with_gaps_do_not_blur_the_others_and_get_wider_intervals(self):
        table, rng = self.wavy(1200, 0)
        table["b"] = table.b.mask(rng.random(1200) < 0.2)
        new = table[400:]
        distribution = quick("y ~ .", table[:400], mdplm.MDPLM).predict_distribution(new)
        covered = new.y.between(*distribution.interval(0.9)).groupby(new.b.isna()).mean()
        assert covered.between(0.82, 0.98).all()
        assert rmse(distribution.mean()[new.b.notna()], new.y[new.b.notna()]) < 0.12

    def test_a_gap_that_tells_something_is_used(self):
        table, rng = self.wavy(600, 0)
        is_gap = rng.random(600) < 0.3
        table = table.assign(c=np.where(is_gap, np.nan, rng.normal(size=600)), y=table.y + is_gap)
        result = quick("y ~ .", table[:300], mdplm.MDPLM)
        assert rmse(result.predict(table[300:]), table.y[300:]) < 0.2

    def test_an_unknown_level_gets_every_layer(self):
        table = self.wavy(600, 0)[0].assign(g=["u", "v"] * 300)
        table["y"] += 0.3 * (table.g == "u")
        result, new = quick("y ~ .", table[:300], mdplm.MDPLM), table[300:].assign(g="w")
        with pytest.warns(mdplm.UnknownLevelWarning):
            plain, whole = (rmse(result.predict(new, layer=k), new.y) for k in (0, 1))
        assert whole < min(plain, 0.18)  # the level alone leaves 0.16
