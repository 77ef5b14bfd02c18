"""Awkward numbers get a sensible fit, and bad ones a clear error."""

import numpy as np
import pandas as pd
import pytest

import mdplm
from samples import REGRESSIONS, curved, fit, of_family, quick, rmse

TRAIN, TEST = curved(), curved(300, seed=1)
each_model = pytest.mark.parametrize("model", REGRESSIONS)
AWKWARD_COLUMNS = {
    "constant": lambda t: t.assign(c=7.0),
    "duplicated": lambda t: t.assign(c=t.a),
    "collinear": lambda t: t.assign(c=2 * t.a - t.b),
    "many zeros": lambda t: t.assign(c=np.maximum(t.b - 1, 0)),
    "huge units": lambda t: t.assign(a=t.a * 1e150),
    "tiny units": lambda t: t.assign(a=t.a * 1e-150),
    "timestamps": lambda t: t.assign(a=1.7e9 + t.a, b=2020 + t.b),
}


@each_model
@pytest.mark.parametrize("change", AWKWARD_COLUMNS.values(), ids=AWKWARD_COLUMNS)
def test_awkward_columns_predict_as_well_as_plain_ones(model, change):
    result = quick("y ~ .", change(TRAIN), model)
    assert rmse(result.predict(change(TEST)), TEST.y) < 0.3
    assert np.isfinite(result.components()[["estimate", "lower", "upper"]]).all(axis=None)


@each_model
@pytest.mark.parametrize(("scale", "shift"), [(1e100, 0), (1e-100, 0), (1, 1.7e9)])
def test_the_responses_units_drop_out(model, scale, shift):
    result = quick("y ~ .", TRAIN.assign(y=TRAIN.y * scale + shift), model)
    assert rmse((result.predict(TEST) - shift) / scale, TEST.y) < 0.27
    lower, upper = result.predict_distribution(TEST).interval(0.9)
    assert 0.8 < (TEST.y * scale + shift).between(lower, upper).mean() < 0.98


@each_model
def test_duplicate_rows(model):
    assert rmse(quick("y ~ .", pd.concat([TRAIN] * 3), model).predict(TEST), TEST.y) < 0.3


@each_model
def test_more_columns_than_rows(model):
    x = np.random.default_rng(0).normal(size=(240, 60))
    y = 3 * x[:, 0] - 2 * x[:, 1]
    assert (
        rmse(quick("y ~ .", pd.DataFrame(x[:40]).assign(y=y[:40]), model).predict(x[40:]), y[40:])
        < 0.3 * y.std()
    )


@each_model
@pytest.mark.parametrize("constant", [0.0, 1.0, -3e8])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_constant_response(model, constant):
    result = quick("y ~ .", TRAIN.assign(y=constant), model)
    np.testing.assert_allclose(result.predict(TEST), constant, rtol=1e-4, atol=1e-4)
    assert "results" in str(result.summary())


@each_model
def test_a_noiseless_response(model):
    result = quick("y ~ .", TRAIN.assign(y=3 * TRAIN.a - TRAIN.b), model)
    assert rmse(result.predict(TEST), 3 * TEST.a - TEST.b) < 0.02


@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_a_handful_of_rows(n):
    for model in (mdplm.MDPLM.from_formula("y ~ .", TRAIN[:n]), mdplm.DPMixture(TRAIN[:n])):
        result = fit(model)
        assert np.isfinite(result.predict(TEST)).all()
        assert f"Rows used: {n}" in " ".join(str(result.summary()).split())


@each_model
@pytest.mark.parametrize("column", ["a", "y"])
@pytest.mark.parametrize("size", [100, 1e12])
def test_gross_outliers_in_training_leave_other_rows_unharmed(model, column, size):
    train = TRAIN.copy()
    train.loc[[3, 50, 90], column] = np.array([1, -2, 3]) * size
    # Gross responses do count in the mean.
    assert (
        rmse(quick("y ~ .", train, model).predict_distribution(TEST).quantile(0.5), TEST.y) < 0.33
    )


def test_a_rare_population_with_a_huge_response_is_not_an_outlier():
    train = curved(400).assign(rare=lambda t: t.index < 6)
    train["y"] += 500 * train.rare
    assert quick("y ~ .", train).predict(train[:6]).between(450, 550).all()


@each_model
@pytest.mark.parametrize("far", [50, -1e6, 1e300])
def test_a_far_row_gets_a_mean_no_worse_than_linear_and_a_wide_interval(model, far):
    result = quick("y ~ .", TRAIN, model)
    rows = pd.DataFrame({"a": [0.5, far], "b": [0.0, far]})
    distribution = result.predict_distribution(rows)
    lower, upper = distribution.interval(0.9)
    assert abs(distribution.mean()[1]) < 2 * abs(far)
    assert upper[1] - lower[1] > 4 * (upper[0] - lower[0])


@pytest.mark.parametrize("model", [mdplm.DPGLM, mdplm.MDPLM])
class TestExtremeOutcomes:
    def test_separated_classes(self, model):
        shares = quick("y ~ .", TRAIN.assign(y=TRAIN.a > 0), model).predict(TEST)
        assert shares.between(0, 1).all()
        assert np.mean((shares > 0.5) == (TEST.a > 0)) > 0.95

    def test_a_very_rare_class(self, model):
        shares = quick("y ~ .", TRAIN.assign(y=TRAIN.index < 2), model).predict(TEST)
        assert 0.002 < shares.mean() < 0.04

    @pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
    @pytest.mark.parametrize("level", [0.05, 1e9])
    def test_zero_heavy_or_huge_counts(self, model, family, level):
        rng = np.random.default_rng(0)
        train, test = (t.assign(y=rng.poisson(level * np.exp(t.b / 2))) for t in (TRAIN, TEST))
        result = quick("y ~ .", train, model, family=family)
        assert result.predict(test).mean() == pytest.approx(train.y.mean(), rel=0.35)
        assert test.y.between(*result.predict_distribution(test).interval(0.9)).mean() > 0.8


@each_model
def test_a_rows_result_does_not_depend_on_its_neighbours(model):
    result, rows = quick("y ~ .", TRAIN, model), TEST.copy()
    rows.loc[::7, "a"] = np.nan
    together = result.predict(rows), result.predict_distribution(rows).quantile(0.2)
    for i in (0, 1, 200):
        one = rows[i : i + 1]
        assert result.predict(one)[i] == together[0][i]
        assert result.predict_distribution(one).quantile(0.2)[i] == together[1][i]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda: quick("y ~ .", TRAIN.assign(a=TRAIN.a.mask(TRAIN.a > 1, np.inf))),
            "'a'.*infinite",
        ),
        (lambda: quick("y ~ .", TRAIN.assign(y=-np.inf)), "'y'.*infinite"),
        (lambda: quick("y ~ .", TRAIN).predict(TEST.assign(b=np.inf)), "'b'.*infinite"),
        (lambda: quick("y ~ log(a)", TRAIN), r"log\(a\).*undefined"),
        (lambda: quick("y ~ .", TRAIN[:0]), "no rows"),
        (lambda: quick("y ~ .", TRAIN.assign(y=np.nan)), "no row has a value of 'y'"),
        (lambda: mdplm.DPLM(TRAIN.y[:5], TRAIN[["a"]]), "endog has 5 rows"),
        (lambda: mdplm.DPLM(TRAIN.y, TRAIN[["a"]][::-1]), "indexes of exog and endog differ"),
        (lambda: quick("y ~ .", TRAIN, family="poisson"), "'y'.*whole numbers"),
        (lambda: quick("y ~ .", TRAIN, family="gamma"), "'y'.*positive"),
        (lambda: quick("y ~ .", of_family("poisson"), family="binomial"), "'y'.*0 or 1"),
        (lambda: quick("y ~ .", TRAIN.assign(y=TRAIN.y * 90), family="von_mises"), "period"),
        (lambda: quick("y ~ .", TRAIN, family="normal"), "family must be one of"),
        (lambda: quick("y ~ .", TRAIN, family="gaussian", trials=3), "trials does not apply"),
        (lambda: quick("y ~ a", of_family("poisson"), exposure="b"), "exposure must be positive"),
        (lambda: quick("y ~ .", TRAIN, kinds={"a": "count"}), "'a'.*whole numbers"),
        (lambda: quick("y ~ .", TRAIN, cluster_on=["z"]), "cluster_on names 'z'"),
        (lambda: quick("y ~ .", TRAIN, clusters_on=[]), "clusters_on"),
        (lambda: fit(mdplm.DPMixture(TRAIN), chains=0), "chains"),
        (lambda: fit(mdplm.DPMixture(TRAIN), draws=2.5), "draws"),
        (lambda: fit(mdplm.DPMixture(TRAIN), draws=10**9), "lower draws="),
        (lambda: mdplm.DPLM(np.zeros(3), np.zeros((3, 2500))), "limit is 2000"),
        (lambda: mdplm.Prior(concentration=-1), "concentration"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()
