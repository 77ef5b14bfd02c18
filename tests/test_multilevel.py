"""The layers of an MDPLM, and the search that chooses them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import KFold, TimeSeriesSplit

import mdplm
from mdplm import datasets
from mdplm.data.rows import spaced
from mdplm.layers import default, search
from mdplm.layers.calibration import STRETCHES, least_stretch
from mdplm.layers.folds import published_splits, stratified_splits
from mdplm.layers.scores import combined_mse, error_measures
from mdplm.layers.stack import Stack, Step
from samples import curved, fit, quick, rmse


@pytest.mark.parametrize(
    ("training", "validation", "expected"),
    [(1, 1, 1), (1, 3, 2.232623), (3, 1, 2.232623), (0, 2, 2), (0, 0, 0)],
)
def test_cmse(training, validation, expected):
    assert combined_mse(training, validation) == pytest.approx(expected, abs=1e-6)


def test_mare_is_relative_to_the_larger_of_response_and_prediction():
    measures = error_measures(errors=np.array([1.0, -2.0, 0.0]), observed=np.array([4.0, 2.0, 0.0]))
    assert measures == pytest.approx({"MSE": 5 / 3, "MAE": 1, "MARE": (1 / 4 + 2 / 4) / 3})


@pytest.mark.parametrize(
    ("simulate", "procedure"),
    [
        (datasets.hidden_effect, "default"),
        (datasets.line_and_cubic, "default"),
        (datasets.hidden_effect, "published"),
    ],
)
def test_layers_lower_held_out_error_on_lees_simulations(simulate, procedure):
    test, gains = simulate(1000, seed=99), []
    for seed in range(6):
        result = fit(
            mdplm.MDPLM.from_formula(
                "y ~ .", simulate(seed=seed), procedure=procedure, max_layers=1
            )
        )
        gains.append(
            rmse(result.predict(test, layer=0), test.y) - rmse(result.predict(test), test.y)
        )
    assert np.mean(gains) > 0


def test_linear_data_stop_at_layer_zero():
    depths = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(120, 2))
        depths.append(fit(mdplm.MDPLM(x @ [1, -2] + rng.normal(size=120), x)).layer)
    assert depths.count(0) >= 9


@pytest.mark.filterwarnings("error::mdplm.ConvergenceWarning")
def test_a_curve_gets_a_short_layer_zero_but_enough_draws_of_the_mean_and_no_warning():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (800, 3))
    y = rng.normal(np.sin(3 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2, 0.02)
    result = mdplm.MDPLM(y, x).fit(seed=1)
    assert result.layer > 0
    assert result.n_clusters.size < 100
    assert len(np.unique(result.mean_draws(x[:1] + 0.1))) >= 500


def test_with_no_later_layer_the_default_fit_is_the_dpglms():
    table = datasets.dose_response(seed=2)
    layered, plain = (
        m.from_formula("relief ~ .", table).fit(seed=1) for m in (mdplm.MDPLM, mdplm.DPGLM)
    )
    assert layered.layer == 0
    assert layered.n_clusters.size == plain.n_clusters.size
    assert (layered.diagnostics.ess[layered.diagnostics.index.str.startswith("coef")] > 400).all()
    np.testing.assert_allclose(layered.params, plain.params, atol=0.3)


def test_the_settings_are_obeyed():
    table = datasets.line_and_cubic(seed=0)
    result = quick("y ~ .", table, mdplm.MDPLM, layers=2, noise_rates=[0.03], cv=TimeSeriesSplit(2))
    assert (result.layer, result.noise_rates, list(result.path.index)) == (
        2,
        [0.03, 0.03],
        [0, 1, 2],
    )
    for k, layer in enumerate(result.layers):
        pd.testing.assert_series_equal(layer.predict(table), result.predict(table, layer=k))
    pd.testing.assert_frame_equal(result.params, result.layers[0].params)
    assert "x_e" in set(result.layers[1].components().term)
    pd.testing.assert_series_equal(
        result.predict(table, layer=0), quick("y ~ .", table).predict(table)
    )
    assert quick("y ~ .", table, mdplm.MDPLM, max_layers=0, cv=2).layer == 0
    with pytest.raises(ValueError, match="layer"):
        result.predict(table, layer=3)


def test_the_published_procedure_follows_cmse():
    result = quick(
        "y ~ .",
        datasets.line_and_cubic(60, seed=1),
        mdplm.MDPLM,
        procedure="published",
        max_layers=2,
        noise_rates=[0.01, 0.1],
    )
    path, best = result.path, result.rate_trials.groupby("layer").score.min()
    np.testing.assert_allclose(path.cMSE[1:], best)
    assert list(path.kept[1:]) == list(path.cMSE.diff()[1:] < 0)


def test_the_grid_of_rates_runs_from_nearly_linear_to_saturated():
    result = quick(
        "y ~ .", curved(), mdplm.MDPLM, procedure="published", layers=1, noise_rates=[0.05], cv=2
    )
    stack, rows = result._fit.stack, result._fit.training.rows
    below, extension = stack.through(0).predict(rows), stack.stages[1].extension
    d = extension.direction_at(below)
    low, high = (
        replace(extension, step=Step(rate)).rows_for(below, d).x[:, -1] for rate in (0.01, 0.1)
    )
    assert np.corrcoef(d[:, 0], low)[0, 1] > 0.95 > np.corrcoef(low, high)[0, 1]
    assert np.abs(high).max() > 0.9


def test_validation_sets():
    result = quick("y ~ .", curved())
    layer, rows, rng = result._fit.layer, result._fit.training.rows, np.random.default_rng(0)
    published = [validation for _, validation in published_splits(layer, rows, rng)]
    assert {len(part) for part in published} == {np.ceil(200 / (2 * result.n_clusters.mean()))}
    assert len(set(np.concatenate(published))) == sum(map(len, published))
    folds = [validation for _, validation in stratified_splits(layer, rows, rng, 4)]
    assert sorted(np.concatenate(folds)) == list(range(200))
    clusters = layer.draws.labels[-1]
    assert (
        np.ptp(
            [np.bincount(clusters[fold], minlength=clusters.max() + 1) for fold in folds], axis=0
        ).max()
        <= 1
    )


def test_validation_respects_groups():
    table = curved().assign(id=np.arange(200) % 20)
    model = quick("y ~ .", table, groups="id")._fit
    for training, validation in stratified_splits(
        model.layer, model.training.rows, np.random.default_rng(0), None
    ):
        assert not set(table.id[training]) & set(table.id[validation])
    with pytest.raises(ValueError, match="divides a group"):
        mdplm.MDPLM.from_formula("y ~ .", table, groups="id", cv=KFold(2))


@pytest.mark.parametrize("procedure", ["default", "published"])
def test_no_validation_response_reaches_a_folds_model(procedure, monkeypatch):
    predictions = []

    def record(fold):
        part = fold.validation
        predictions.append(np.hstack([part.population_mean(), part.seen.error_unit]))
        return fold

    monkeypatch.setattr(search, "_scored", record)
    # Validation rows do choose the step and the share, so there is one of each to choose from.
    monkeypatch.setattr(default, "_SHARES", (0.75,))
    monkeypatch.setattr(default, "_TREE_SHARES", (0.4,))
    table, split = curved(), [(np.arange(150), np.arange(150, 200))]
    for y in (table.y, table.y.mask(table.index >= 150, -3 * table.y)):
        quick(
            "y ~ .",
            table.assign(y=y),
            mdplm.MDPLM,
            procedure=procedure,
            layers=2,
            noise_rates=[0.05],
            cv=split,
        )
    assert len(predictions) == 6
    np.testing.assert_array_equal(predictions[:3], predictions[3:])


@pytest.mark.parametrize("procedure", ["default", "published"])
def test_validation_scores_the_distribution_that_users_get(procedure, monkeypatch):
    folds, note = [], search.Search._note

    def record(self, candidate, is_kept):
        folds.append(candidate[0])
        note(self, candidate, is_kept)

    monkeypatch.setattr(search.Search, "_note", record)
    table, split = curved(), [(np.arange(150), np.arange(150, 200))]
    options = {"procedure": procedure, "layers": 2, "noise_rates": [0.05], "cv": split}
    result = fit(mdplm.MDPLM.from_formula("y ~ .", table, **options), chains=4)
    stack = Stack([fold.training.stage for fold in folds])
    of_fold = mdplm.RegressionResults(replace(result._fit, stack=stack))
    distribution, y = of_fold.predict_distribution(table[150:]), table.y[150:]
    assert result.path.valid_log_loss[2] == pytest.approx(-distribution.logpdf(y).mean())
    assert result.path.valid_MSE[2] == pytest.approx(rmse(distribution.mean(), y) ** 2)
    if procedure == "published":
        assert [stage.stretch for stage in result._fit.stack.stages] == [1, 1, 1]


def test_a_layer_that_only_sharpens_the_distribution_is_kept():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1600, 6))
    sd = np.exp(1.5 * np.sin(5 * x[:, 1]))
    y = rng.normal(x[:, 0], sd)
    result = fit(mdplm.MDPLM(y[:600], x[:600]))
    plain, final = (
        result.predict_distribution(x[600:], layer=k).logpdf(y[600:]).mean() for k in (0, None)
    )
    best = stats.norm.logpdf(y, x[:, 0], sd)[600:].mean()
    assert best - final < (best - plain) / 1.5


def test_layers_keep_the_sharp_modes_of_the_plain_model():
    train, test = datasets.hidden_effect(150, seed=0), datasets.hidden_effect(1000, seed=1)
    result = fit(mdplm.MDPLM.from_formula("y ~ .", train, layers=1))
    plain, final = (
        result.predict_distribution(test, layer=k).logpdf(test.y).median() for k in (0, 1)
    )
    assert final > plain - 1 > 1


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_prediction_pools_the_layers_by_their_shares(family, monkeypatch):
    monkeypatch.setattr(default, "_SHARES", (0.25,))
    table = curved().assign(y=lambda table: (3 * table.y.abs()).round())
    result = quick("y ~ .", table, mdplm.MDPLM, family=family, layers=2, cv=2)
    assert list(result.path.share) == [1, 0.25, 0.25]
    stack, rows = result._fit.stack, result._fit.training.rows
    means, densities = [], []
    for k, stage in enumerate(stack.stages):
        layer, seen = stage.layer.thinned, stack.through(k).predict(rows).seen
        means.append(layer.mean(seen)[:, 0])
        densities.append(
            np.exp(layer.mixture(seen).stretched(stage.stretch).logpdf(table.y.values))
        )
    weights, distribution = np.array([9, 3, 4]) / 16, result.predict_distribution()
    np.testing.assert_allclose(result.predict(), weights @ means)
    np.testing.assert_allclose(distribution.mean(), weights @ means)
    np.testing.assert_allclose(np.exp(distribution.logpdf(table.y)), weights @ densities)
    np.testing.assert_allclose(stack.predict(rows).mixture().moments[0], weights @ means, 1e-4)


def test_a_small_noise_scale_makes_no_spike_on_a_repeated_response():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 1))
    y = np.where(x[:, 0] < 0, 0, rng.normal(0, 30 * np.abs(x[:, 0]))).round()
    layered = fit(mdplm.MDPLM(y, x, layers=1))
    stack, rows = layered._fit.stack, layered._fit.training.rows
    seen = stack.predict(rows).seen
    assert seen.noise_scale.min() < 0.5
    assert stack.layers[1].mixture(seen).logpdf(y).max() <= 1e-9


def test_beyond_the_data_a_layer_drops_a_runaway_line_and_widens():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (500, 2))
    y = rng.normal(np.sin(2 * x[:, 0]) + x[:, 1], 0.1)
    result = fit(mdplm.MDPLM(y, x, layers=1, noise_rates=[0.1]))
    places = np.array([[1.0, 0], [4, 0]])
    plain, final = (result.predict_distribution(places, layer=k) for k in (0, 1))
    assert abs(final.mean()[1]) < 2 < abs(plain.mean()[1])
    assert final.std()[1] > 3 * final.std()[0]


def test_a_thinned_layer_predicts_the_average_of_the_draws_it_keeps():
    result = quick("y ~ .", curved())
    layer, rows = result._fit.layer, result._fit.training.rows
    kept = spaced(layer.draws.count, layer.thinned.draws.count)
    assert len(kept) < layer.draws.count
    np.testing.assert_allclose(layer.thinned.mean(rows), layer.mean_draws(rows)[kept].mean(axis=0))


@pytest.mark.parametrize(
    ("n", "sd", "is_left_out", "expected"),
    [
        (100, 0.85, False, 0.85),
        (100, 0.85, True, 1),
        (2000, 0.85, True, 0.85),
        (100, 1.3, True, 1.3),
    ],
)
def test_the_stretch_finds_the_true_noise_unless_too_few_rows_ask_for_less(
    n, sd, is_left_out, expected
):
    errors = np.abs(stats.norm.ppf((np.arange(n) + 0.5) / n, scale=sd))
    covered = errors <= STRETCHES[:, None] * stats.norm.ppf(0.95)
    assert least_stretch([covered], is_left_out) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("rows", [np.arange(450) // 3, np.random.default_rng(0).choice(300, 300)])
def test_copies_of_rows_do_not_pass_for_a_lack_of_noise(rows):
    table, test = curved(300).iloc[rows], curved(1000, seed=1)
    result = fit(mdplm.MDPLM.from_formula("y ~ .", table, layers=1))
    assert 0.83 < test.y.between(*result.predict_distribution(test).interval(0.9)).mean() < 0.97
    assert len(result.layers[0].partition()) == len(rows)
    assert sorted(result.layers[1].partition().index) == sorted(set(rows))


@pytest.mark.parametrize("chance", [0.02, 0.3])
def test_discrete_rows_that_agree_by_chance_are_not_copies(chance):
    rng = np.random.default_rng(0)
    x = rng.integers(6, size=(2000, 2))
    model = mdplm.MDPLM(rng.random(2000) < chance * (x[:, 0] / 2), x)
    assert default.DefaultProcedure.carried_up(model._training.rows).all()


def test_copies_are_told_from_rounded_replicates():
    rng = np.random.default_rng(0)
    x = rng.integers(60, size=(200, 1))
    y = rng.normal(x[:, 0] / 20)
    assert default.DefaultProcedure.carried_up(mdplm.MDPLM(y.round(), x)._training.rows).all()
    doubled = mdplm.MDPLM(np.r_[y, y], np.r_[x, x])._training.rows
    np.testing.assert_array_equal(
        default.DefaultProcedure.carried_up(doubled), np.arange(400) < 200
    )


def test_the_published_procedure_keeps_copies():
    table = curved(40).iloc[np.arange(80) // 2]
    options = {"procedure": "published", "layers": 1, "noise_rates": [0.05], "cv": 2}
    result = quick("y ~ .", table, mdplm.MDPLM, **options)
    assert len(result.layers[1].partition()) == sum(result._search.validation_sizes) == 80
