"""Awkward input to a comparison."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import mdplm
from comparison.tables import TINY, mixed_table
from mdplm import compare
from mdplm.comparison import Candidate

DATA = mixed_table()[["y", "x", "z", "g"]]


def run(data, formula="y ~ .", **options):
    result = compare(formula, data, ["ols", "dplm"], cv=2, repeats=1, seed=1, **TINY, **options)
    assert result.table.failed.sum() == 0, result.scores.message.tolist()
    return result


@pytest.fixture(scope="module")
def plain():
    return run(DATA).table.MSE


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.convert_dtypes(),
        lambda data: data.astype({"g": pd.CategoricalDtype(["unused", *"abc"])}),
        lambda data: data.set_axis(["same"] * len(data)),
        lambda data: data.set_axis(["y", "a b.é", 'it\'s "q" (1|g)', "lambda"], axis=1),
        lambda data: pytest.importorskip("polars").from_pandas(data),
        lambda data: pd.concat([data, data.assign(y=np.nan)]),
    ],
)
def test_the_form_of_a_table_does_not_matter(change, plain):
    pd.testing.assert_series_equal(run(change(DATA)).table.MSE, plain)


@pytest.mark.parametrize(
    "columns",
    [
        {"constant": 0.1, "copy": DATA.x, "sum": DATA.x + DATA.z},
        {"x": DATA.x * 1e3 + 1.7e9, "z": DATA.z * 1e-12},
    ],
)
def test_redundant_columns_and_units_do_no_harm(columns, plain):
    errors = run(DATA.assign(**columns)).table.MSE
    assert errors["ols"] == pytest.approx(plain["ols"])
    assert errors["dplm"] < 1.5 * plain["dplm"]


def test_degenerate_tables_give_finite_errors():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 20))).assign(y=range(12))
    for data in (wide, DATA.assign(y=3.0), DATA.assign(y=2 * DATA.x)):
        assert np.isfinite(run(data).table.MSE).all()


def test_rows_with_missing_covariates_are_scored_and_the_data_are_unchanged():
    data = DATA.mask(np.random.default_rng(0).random(DATA.shape) < 0.1)
    before, result = data.copy(), run(data, groups=np.arange(120) % 4)
    assert (result.predictions.groupby("model").predicted.count() == data.y.count()).all()
    assert f"{data.y.isna().sum()} (missing response)" in str(result.summary())
    pd.testing.assert_frame_equal(data, before)


def test_an_unknown_level_is_not_the_reference_level():
    test = DATA[:3].assign(g="B")
    with pytest.warns(mdplm.UnknownLevelWarning, match="did you mean 'b'"):
        result = compare("y ~ g", DATA, ["ols"], test=test)
    np.testing.assert_allclose(result.predictions.predicted, DATA.y.mean())


def test_a_class_that_a_fold_lacks_gets_no_probability():
    data = DATA.assign(g=["Rare", *DATA.g[1:]])
    models = ["logit", "dpglm", LogisticRegression()]
    result = compare("g ~ x", data, models, cv=[(range(20, 120), range(20))], seed=1, **TINY)
    assert result.predictions.groupby("model")["P(Rare)"].max().tolist() == [0, 0, 0]
    assert np.isfinite(result.table.log_score).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": DATA[:0]}, "no rows"),
        ({"data": DATA.assign(x=np.inf)}, "'x' has infinite values"),
        ({"data": DATA.assign(x=DATA.x.astype(str))}, "'x' holds numbers stored as text"),
        ({"data": DATA.assign(x=pd.Timestamp(0))}, "'x' holds dates"),
        ({"family": "poisson"}, "whole numbers"),
        ({"groups": [1, 2]}, "groups has 2 rows"),
        ({"test": DATA.drop(columns="z")}, "no column 'z'"),
        ({"test": DATA[:0]}, "test has no rows"),
        ({"test": DATA, "cv": 3}, "takes the place"),
        ({"test": DATA, "offset": DATA.x}, "must name a column"),
        ({"cv": 500}, "only 120 rows"),
        ({"by_group": True}, "needs groups="),
        ({"level": 90}, "level must lie"),
        ({"layers": 2}, "no argument 'layers'"),
        ({"chains": 0, "models": ["dplm"]}, "chains must be"),
        ({"n_jobs": 0, "models": ["dplm"]}, "n_jobs must not be 0"),
        ({"models": ["olss"]}, "must be one of"),
        ({"models": ["ols", "ols"]}, "same name"),
        ({"models": ["logit"]}, "takes the families"),
        ({"models": ["mixedlm"]}, "needs groups="),
        ({"models": ["mixedlm"], "formula": "y ~ x + (x || g)"}, "'lmer' takes any"),
        ({"models": [LinearRegression]}, "scikit-learn estimator"),
        ({"models": [LogisticRegression()]}, "a classifier cannot"),
        ({"models": [Candidate("ols", "x ~ z")]}, "same response"),
        ({"models": [Candidate("dplm", layer=1)]}, "no argument 'layer'"),
        ({"models": [Candidate("mdplm", each_layer=True)]}, "with layers="),
    ],
)
def test_bad_input_is_an_error_before_any_fit(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare(**{"formula": "y ~ .", "data": DATA, "models": ["ols"]} | arguments)


def test_without_rpy2_an_r_model_says_what_to_install():
    code = """import sys; sys.modules["rpy2"] = None
import mdplm
mdplm.compare("y ~ x", {"y": range(9), "x": range(9)}, ["r_glm"])"""
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert errors.splitlines()[-1].endswith("install R, then pip install rpy2")
