"""Tables and draws between Python and R."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import mdplm
from comparison.tables import TINY, mixed_table
from mdplm.r import from_r, to_mcmc_list, to_r

EVERY_KIND = """data.frame(
    real = c(1.5, NA, 3), whole = c(1L, NA, 3L), flag = c(TRUE, NA, FALSE),
    `caf\u00e9 "a"` = c("NA", NA, "\u00e9"), factor = factor(c("b", NA, "a"), c("z", "b", "a")),
    ordered = ordered(c("low", NA, "high"), c("low", "high")),
    when = .POSIXct(c(0, NA, 1.5), "UTC"), row.names = c("p", "q", "r"), check.names = FALSE)"""


@pytest.fixture(scope="module")
def fit():
    return mdplm.DPLM.from_formula("y ~ x + g", mixed_table()).fit(seed=1, **TINY)


def test_every_kind_of_na_and_factor_arrives(r):
    table = from_r(r(EVERY_KIND))
    assert table.isna().all(axis=1).tolist() == table.isna().any(axis=1).tolist() == [0, 1, 0]
    assert table.loc["p"].tolist() == [1.5, 1, True, "NA", "b", "low", pd.Timestamp(0)]
    assert table["factor"].dtype == pd.CategoricalDtype(["z", "b", "a"])
    assert table["ordered"].dtype == pd.CategoricalDtype(["low", "high"], ordered=True)
    assert table['café "a"']["r"] == "é"


@pytest.mark.parametrize("code", [EVERY_KIND, "iris", "iris[5, ]", "iris[0, ]", "mtcars"])
def test_a_round_trip_changes_nothing(r, code):
    original = r(code)
    assert r["all.equal"](to_r(from_r(original)), original)[0] is True


def test_pandas_own_types_reach_r(r):
    table = pd.DataFrame(
        {
            "huge": [2**40, 1],
            "nullable": pd.array([None, 1], "Int64"),
            "flag": [None, True],
            "text": pd.array([None, "a"], "string"),
            "single": np.float32([np.nan, 1]),
        },
        index=["same", "same"],
    )
    expected = """data.frame(huge = c(2^40, 1), nullable = c(NA, 1L), flag = c(NA, TRUE),
        text = c(NA, "a"), single = c(NA, 1))"""
    assert r["identical"](to_r(table), r(expected))[0]


def test_r_objects_are_accepted_wherever_a_table_or_vector_is(r, fit):
    data = mixed_table()
    frame = to_r(data)
    models = [
        mdplm.DPLM.from_formula("y ~ x + g", frame),
        mdplm.DPLM(frame.rx2("y"), to_r(data[["x", "g"]])),
    ]
    for model in models:
        np.testing.assert_array_equal(model.fit(seed=1, **TINY).predict(frame), fit.predict(data))
    assert from_r(r("matrix(1:6, 3)")).tolist() == [[1, 4], [2, 5], [3, 6]]
    assert list(from_r(r("cbind(a = 1:2, b = 3:4)")).columns) == ["a", "b"]
    assert list(from_r(r("data.frame(m = I(diag(2)))")).columns) == ["m.1", "m.2"]


def test_a_list_column_is_an_error_only_if_used(r):
    frame = r("transform(cars, parts = I(as.list(speed)))")
    assert mdplm.compare("dist ~ speed", frame, ["ols"]).nobs == 50
    with pytest.raises(TypeError, match="'parts'"):
        mdplm.DPLM.from_formula("dist ~ .", frame)


def test_results_become_data_frames(r, fit):
    assert list(to_r(fit).names) == list(fit.components().columns)
    assert list(to_r(fit.params).names)[:2] == ["cluster", "Intercept"]
    np.testing.assert_array_equal(to_r(fit.predict()).rx2("y"), fit.predict())
    assert list(to_r(mdplm.compare("y ~ x", mixed_table(), ["ols"])).rx2("model")) == ["ols"]


def test_draws_become_an_mcmc_list(r, fit):
    draws = to_mcmc_list(fit)
    assert r("coda::is.mcmc.list")(draws)[0]
    assert list(r("coda::varnames")(draws)) == [*fit.traces, *fit.hyperparameters]
    second = r('function(x) c(x[[2]][, "alpha"])')(draws)
    np.testing.assert_array_equal(second, fit.traces["alpha"][1])


def test_converters_are_neither_switched_on_nor_obeyed(r):
    from rpy2 import robjects
    from rpy2.robjects import numpy2ri

    table = from_r(r("cars"))
    with pytest.raises(NotImplementedError):
        robjects.conversion.get_conversion().py2rpy(table)
    with (robjects.default_converter + numpy2ri.converter).context():
        assert isinstance(to_r(table), robjects.DataFrame)


def test_other_threads_may_not_call_r(r):
    with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeError, match="main thread"):
        pool.submit(to_r, {"x": [1, 2]}).result()
