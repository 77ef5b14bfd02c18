"""Reading a fit: clusters, effects, diagnostics, summaries and plots."""

import arviz
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from scipy import special, stats

import mdplm
from mdplm.mixture.convergence import effective_size, r_hat
from samples import FAMILIES, curved, fit, mixed, of_family, quick, two_lines

TABLE, SECOND = two_lines()


@pytest.fixture(scope="module")
def result():
    return mdplm.DPLM.from_formula("y ~ x", TABLE).fit(seed=1)


@pytest.mark.parametrize("loss", ["vi", "binder"])
def test_the_partition_is_the_two_populations(result, loss):
    np.testing.assert_array_equal(result.partition(loss), SECOND)


def test_components_speak_in_the_datas_units(result):
    table = result.components(0.999).set_index(["quantity", "term", "cluster"]).sort_index()
    truth = {
        ("location", "x"): [10, 20],
        ("coefficient", "x"): [2, -1],
        ("coefficient", "Intercept"): [1, 30],
        ("noise", "sd"): [0.1, 0.5],
    }
    for key, values in truth.items():
        assert pd.Series(values).between(table.loc[key].lower, table.loc[key].upper).all(), key
        np.testing.assert_allclose(table.loc[key].estimate, values, rtol=0.2)
    np.testing.assert_allclose(result.params["x"], table.loc["coefficient", "x"].estimate)
    pd.testing.assert_series_equal(result.resid + result.fittedvalues, TABLE.y)


def test_membership_and_co_clustering(result):
    assert (result.membership()[1].round() == SECOND).all()
    between = {"x": [15.0, 15.0], "y": [31.0, 15.0]}
    np.testing.assert_allclose(result.membership(between), np.eye(2), atol=0.1)
    assert result.membership(between, use_response=False)[0].between(0.05, 0.95).all()
    np.testing.assert_allclose(
        result.co_clustering(range(5)), np.equal.outer(SECOND[:5], SECOND[:5]), atol=0.1
    )


def test_a_transformed_column_has_its_average_slope():
    rng = np.random.default_rng(0)
    x = rng.lognormal(2, 0.6, 500)
    table = pd.DataFrame({"x": x, "y": rng.normal(np.log(x), 0.05)})
    result = quick("y ~ x", table, prior=mdplm.Prior(concentration=0))
    assert "Transformed" in str(result.summary())
    assert result.params.x[0] == pytest.approx(np.mean(1 / x), rel=0.05)
    assert result.marginal_effects().estimate["x"] == pytest.approx(np.mean(1 / x), rel=0.05)


def test_a_skewed_column_with_a_straight_effect_stays_straight():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 1, 300)
    result = quick("y ~ x", pd.DataFrame({"x": x, "y": rng.normal(2 * x, 0.5)}))
    np.testing.assert_allclose(result.params.x, 2, atol=0.15)


@pytest.mark.parametrize("model", [mdplm.DPLM, mdplm.MDPLM])
def test_effects_importance_and_bands(model):
    table = mixed(400).assign(noise=np.random.default_rng(9).normal(size=400))
    result = quick("y ~ .", table, model)
    effects = result.marginal_effects()
    np.testing.assert_allclose(
        effects.estimate[["b", "g[T.mid]", "g[T.top]", "noise"]], [1, 0, 2, 0], atol=0.15
    )
    assert (effects.lower < effects.upper).all()
    importance = result.variable_importance()
    assert importance.importance["noise"] < 0.01 < importance.importance["a"]
    assert not importance.locates_clusters["noise"]
    lower, upper = result.credible_band(table)
    assert (table.a.abs() + table.b + 2 * (table.g == "top")).between(lower, upper).mean() > 0.75
    assert (upper - lower).mean() < 2 * 1.645 * 0.2


def test_cluster_on_gives_the_simpler_models():
    assert list(quick("y ~ 1", TABLE, cluster_on=["x"]).params.columns) == ["Intercept"]
    lines = quick("y ~ x", TABLE, cluster_on=[])
    assert "location" not in set(lines.components().quantity)
    assert lines.predict({"x": [10.0]}).item() == pytest.approx(0.6 * 21 + 0.4 * 20, abs=0.3)


@pytest.mark.parametrize("persistence", [0, 0.9])
def test_diagnostics_agree_with_arviz(persistence):
    draws = np.random.default_rng(0).normal(size=(4, 1000))
    for t in range(1, 1000):
        draws[:, t] += persistence * draws[:, t - 1]
    assert r_hat(draws) == pytest.approx(float(arviz.rhat(draws)), abs=1e-9)
    assert effective_size(draws) == pytest.approx(float(arviz.ess(draws)), rel=0.03)


def test_a_traced_curve_and_unreliable_predictions_get_different_warnings():
    x = np.random.default_rng(0).uniform(size=(600, 3))
    model = mdplm.DPLM(np.sin(9 * x[:, 0] * x[:, 1]) + np.cos(7 * x[:, 2]), x)
    with pytest.warns(mdplm.PopulationWarning, match="trace a curve"):
        summary = " ".join(str(model.fit(seed=1).summary()).split())
    assert "do not read the clusters as populations" in summary
    assert "population 0" not in summary
    with pytest.warns(mdplm.ConvergenceWarning, match="warmup=250"):
        model.fit(seed=1, chains=2, warmup=0, draws=20)


def test_the_summary_stays_short_with_many_clusters():
    rng = np.random.default_rng(0)
    x = rng.normal(np.repeat(rng.normal(0, 9, (30, 20)), 30, axis=0))
    model = mdplm.DPLM(x[:, 0] + rng.normal(size=900), x, procedure="published")
    result = fit(model, start_clusters=100)
    assert result.partition().nunique() > 15
    assert len(str(result.summary()).splitlines()) < 60


def test_arviz_gets_the_likelihood_of_y_given_x():
    # With so few draws, the predictive distribution uses them all.
    result = fit(mdplm.DPLM.from_formula("y ~ x", TABLE), draws=100)
    data = result.to_arviz()
    pointwise = data.log_likelihood["y"].to_numpy()
    assert pointwise.shape == (*result.n_clusters.shape, len(TABLE))
    averaged = special.logsumexp(pointwise, axis=(0, 1)) - np.log(result.n_clusters.size)
    np.testing.assert_allclose(averaged, result.predict_distribution().logpdf(TABLE.y), atol=1e-5)
    np.testing.assert_allclose(pointwise.sum(axis=2), result.traces["log_likelihood"], atol=1e-2)
    true = np.where(
        SECOND,
        stats.norm.logpdf(TABLE.y, 30 - TABLE.x, 0.5),
        stats.norm.logpdf(TABLE.y, 1 + 2 * TABLE.x, 0.1),
    )
    assert pointwise.mean() == pytest.approx(true.mean(), abs=0.03)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_plot_draws_something(family):
    result = quick(
        "y ~ .", of_family(family, 120).rename(columns={"a": "$a_"}), mdplm.MDPLM, family=family
    )
    for name in (name for name in dir(result) if name.startswith("plot_")):
        for ax in np.ravel(getattr(result, name)()):
            assert ax.has_data(), name
        ax.figure.canvas.draw()
        plt.close("all")


class TestMixture:
    def test_the_density_is_the_true_one(self):
        result = fit(mdplm.DPMixture(TABLE[["x"]]))
        grid = np.linspace(-10, 40, 2001)
        density = np.exp(result.logpdf({"x": grid}))
        true = 0.6 * stats.norm.pdf(grid, 10, 1.5) + 0.4 * stats.norm.pdf(grid, 20, 1.5)
        assert density.sum() * 0.025 == pytest.approx(1, abs=1e-3)
        assert np.abs(density - true).sum() * 0.025 < 0.15
        assert list(result.predict({"x": [9, 21]})) == [0, 1]

    def test_mixed_columns_are_sampled_and_summed_out(self):
        rng = np.random.default_rng(0)
        table = TABLE[["x"]].assign(
            g=np.where(SECOND, "b", "a"),
            n=rng.poisson(2 + 6 * SECOND),
            t=rng.normal(6 + 12 * SECOND, 1),
        )
        result = fit(mdplm.DPMixture(table, kinds={"n": "count", "t": ("circular", 24)}))
        sample = result.sample(3000, seed=1)
        np.testing.assert_allclose(sample.groupby("g").mean(), [[10, 2, 6], [20, 8, 18]], rtol=0.1)
        row = table[:1]
        for name, values, step in [
            ("g", ["a", "b"], 1),
            ("n", range(60), 1),
            ("t", np.arange(240) / 10, 0.1),
        ]:
            rows = row.loc[[0] * len(values)].assign(**{name: values})
            summed = special.logsumexp(result.logpdf(rows)) + np.log(step)
            assert summed == pytest.approx(
                result.logpdf(row.assign(**{name: None})).item(), abs=1e-3
            )

    def test_awkward_columns(self):
        table = curved().assign(c=1.0, d=lambda t: t.a, far=lambda t: t.b.mask(t.index == 0, 1e12))
        table.loc[5] = np.nan
        result = fit(mdplm.DPMixture(table))
        assert result.nobs == len(table) - 1
        assert np.isfinite(result.logpdf(table)).all()
        assert result.plot_clusters().has_data()
