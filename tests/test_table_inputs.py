"""Dtypes, names, levels, groups and missing values."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mdplm
from samples import REGRESSIONS, curved, fit, mixed, quick, rmse

TRAIN, TEST = (
    mixed(seed=seed).round(2).assign(a=lambda t: (4 * t.a).round() / 4, on=lambda t: t.b > 0)
    for seed in (0, 1)
)
each_model = pytest.mark.parametrize("model", REGRESSIONS)
FORMS = {
    "categorical": lambda t: t.astype({"g": pd.CategoricalDtype(["low", "unused", "mid", "top"])}),
    "nullable": lambda t: t.convert_dtypes(),
    "arrow": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda t: t.astype(object),
    "float32": lambda t: t.astype({"a": "float32"}),
    "repeated index": lambda t: t.set_axis([0] * len(t)),
    "polars": pl.from_pandas,
    "dict": lambda t: t.to_dict("list"),
}


@pytest.fixture(scope="module")
def plain():
    return quick("y ~ .", TRAIN)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_table_gives_the_same_result(form, plain):
    np.testing.assert_array_equal(
        quick("y ~ .", form(TRAIN)).predict(form(TEST)), plain.predict(TEST)
    )


def test_arrays_give_the_same_result_as_a_formula():
    table = curved()
    strided = np.repeat(table[["a", "b"]].to_numpy(), 2, axis=1)[:, ::2]
    expected = quick("y ~ a + b", table).predict(table)
    np.testing.assert_array_equal(
        fit(mdplm.DPLM(table.y.to_numpy(), strided)).predict(strided), expected
    )
    pd.testing.assert_series_equal(
        fit(mdplm.DPLM(table.y, table[["a", "b"]])).predict(table), expected
    )


@each_model
def test_the_callers_table_is_neither_changed_nor_watched(model):
    table = TRAIN.copy()
    table.loc[::9, "a"] = np.nan
    before = table.copy()
    built = model(table.y, table.drop(columns="y"))
    first = fit(built).predict(table)
    pd.testing.assert_frame_equal(table, before)
    table.loc[:, ["a", "y"]] = 0.0
    pd.testing.assert_series_equal(fit(built).predict(before), first)


@pytest.mark.parametrize(
    "values",
    [
        lambda t: t.b.map("{:.2f}".format).str.replace(".", ","),
        lambda t: " " + (t.b * 3).round().astype(int).astype(str),
        lambda t: t.b.astype(object).mask(t.b > 1, "n/a"),
        lambda t: t.on.astype(int).astype(str).mask(t.b > 1, "n/a"),
        lambda t: pd.date_range("2020-01-01", periods=len(t)),
        lambda t: pd.date_range("2020-01-01", periods=len(t)).astype(str),
        lambda t: [f"patient {i}" for i in range(len(t))],
        lambda t: t.b + 1j,
        lambda t: [[1]] * len(t),
    ],
)
def test_a_column_that_is_neither_numbers_nor_categories_is_named(values):
    with pytest.raises((ValueError, TypeError), match="'odd'"):
        mdplm.DPLM.from_formula("y ~ .", TRAIN.assign(odd=values))


@pytest.mark.parametrize(
    "name", ["my col", "a.b", 'it\'s "so"', "größe", "class", "<b>&$x_1^%", "log(x)", "C"]
)
def test_any_column_name_works_and_stays_text(name):
    train, test = (t.rename(columns={"a": name}) for t in (TRAIN, TEST))
    for formula in ("y ~ .", f"y ~ `{name}` + b + g + I(`{name}` ** 2)"):
        result = quick(formula, train)
        assert rmse(result.predict(test), test.y) < 0.4
    summary = result.summary()
    assert name in summary.as_text()
    assert "<b>" not in summary.as_html()
    assert "$x" not in summary.as_latex().replace(r"\$x", "")


def test_new_data_in_any_shape(plain):
    expected = plain.predict(TEST)
    pd.testing.assert_series_equal(plain.predict(TEST.iloc[:, ::-1].assign(extra="x")), expected)
    pd.testing.assert_series_equal(plain.predict(TEST[TEST.g == "top"]), expected[TEST.g == "top"])
    assert (
        plain.predict(TEST.iloc[3].to_dict()).item()
        == plain.predict(TEST.iloc[3]).item()
        == expected[3]
    )
    assert plain.predict(TEST[:0]).empty
    assert plain.predict_distribution(TEST[:0]).interval(0.9)[0].empty
    with pytest.raises(ValueError, match="no column 'g'"):
        plain.predict(TEST.drop(columns="g"))


def test_an_unseen_level_is_unknown_and_named(plain):
    with pytest.warns(mdplm.UnknownLevelWarning, match="'g'.*'Top '.*did you mean 'top'"):
        unseen = plain.predict(TEST.assign(g="Top "))
    pd.testing.assert_series_equal(unseen, plain.predict(TEST.assign(g=None)))
    assert (unseen - plain.predict(TEST.assign(g="low"))).mean() == pytest.approx(2 / 3, abs=0.25)


@each_model
@pytest.mark.parametrize("blank", [np.nan, None, pd.NA])
def test_missing_covariates_are_integrated_out(model, blank):
    """b is nearly a copy of a, so a gap in either should cost little."""
    rng = np.random.default_rng(0)
    a = rng.normal(size=500)
    table = pd.DataFrame({"a": a, "b": rng.normal(a, 0.1), "y": rng.normal(2 * a, 0.1)})
    table = table.astype({"a": object, "b": object})
    table.loc[::3, "a"], table.loc[1::3, "b"] = blank, blank
    result = quick("y ~ .", table[:300], model)
    assert result.nobs == 300
    assert str(getattr(result, "layers", [result])[-1].summary())
    assert rmse(result.predict(table[300:]), table.y[300:]) < 0.22
    nothing = result.predict_distribution({"a": [blank], "b": [blank]})
    assert nothing.std().item() == pytest.approx(2, rel=0.25)


def test_a_row_of_gaps_has_a_finite_variance_whatever_the_seed():
    rng = np.random.default_rng(0)
    a = rng.normal(size=300)
    model = mdplm.DPLM(rng.normal(2 * a, 0.1), {"a": a, "b": rng.normal(a, 0.1)})
    for seed in range(6):
        result = fit(model, draws=100, seed=seed)
        nothing = result.predict_distribution({"a": [np.nan], "b": [np.nan]})
        assert nothing.std().item() == pytest.approx(2, rel=0.15)


def test_a_missing_regressor_outside_cluster_on_widens_the_prediction():
    train = curved(300)
    train.loc[::5, "b"] = np.nan
    result = quick("y ~ a + b + a:b", train, cluster_on=["a"])
    known, unknown = result.predict_distribution({"a": [1, 1], "b": [0, None]}).std()
    assert known < 0.4 < 0.8 < unknown


@each_model
def test_rows_without_a_response_are_left_out_and_counted(model):
    table = TRAIN.astype({"on": object})
    table.loc[:4, "y"] = np.nan
    table.loc[5] = np.nan
    result = quick("y ~ .", table, model)
    assert list(result.fittedvalues.index) == list(table.index[6:])
    assert "6 (missing response)" in str(result.summary())
    assert np.isfinite(result.predict(table)).all()


def test_a_later_layer_finds_the_curve_that_groups_share():
    rng = np.random.default_rng(0)
    group, x = np.arange(900) % 40, rng.uniform(-2, 2, 900)
    table = pd.DataFrame({"id": group, "x": x, "y": rng.normal(np.sin(3 * x) + group % 2, 0.2)})
    result = fit(mdplm.MDPLM.from_formula("y ~ x", table[:600], groups="id"))
    assert rmse(result.predict(table[600:]), table.y[600:]) < 0.25


@each_model
def test_groups_share_a_cluster_and_new_ones_get_the_population(model):
    rng = np.random.default_rng(0)
    group, x = rng.permutation(np.repeat(np.arange(30), 10)), rng.normal(size=300)
    table = pd.DataFrame(
        {"id": group, "x": x, "y": rng.normal(np.where(group % 2, 2, -2) * x, 0.3)}
    )
    result = quick("y ~ .", table, model, groups="id")
    assert (result.partition().groupby(table.id).nunique() == 1).all()
    assert list(result.params.columns) == ["Intercept", "x"]
    predicted = result.predict({"id": [0, 1, 99], "x": [1.0] * 3})
    np.testing.assert_allclose(predicted, [-2, 2, 0], atol=0.5)
