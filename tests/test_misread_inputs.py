"""Tables that would be easy to read wrongly without a word."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import mdplm
from samples import fit, mixed, quick

TABLE = mixed().assign(t=np.arange(200) % 2, unit=np.arange(200) // 10, n=1.0)
TABLE["y"] += 4 * TABLE.t
SHUFFLED = TABLE.sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def result():
    return quick("y ~ a + b + g + t", TABLE, offset=TABLE.n)


@pytest.mark.parametrize(
    "call",
    [
        lambda _: mdplm.DPLM(SHUFFLED.y, TABLE[["a"]]),
        lambda _: mdplm.DPLM(TABLE.y, SHUFFLED[["a"]]),
        lambda _: mdplm.DPLM(TABLE.y.set_axis(TABLE.index + 500), TABLE[["a"]]),
        lambda _: mdplm.DPLM(TABLE.y, TABLE[["a"]].to_numpy(), groups=SHUFFLED.unit),
        lambda _: mdplm.MDPLM.from_formula("y ~ a", TABLE, offset=SHUFFLED.b),
        lambda _: mdplm.DPMixture(TABLE[["a"]], groups=SHUFFLED.unit),
        lambda _: mdplm.compare("y ~ a", TABLE, ["ols"], groups=SHUFFLED.unit),
        lambda result: result.predict(TABLE, offset=SHUFFLED.n),
        lambda result: result.predict_distribution().logpdf(SHUFFLED.y),
        lambda result: result.predict_distribution(TABLE, offset=1).cdf(SHUFFLED[["y"]]),
    ],
)
def test_indexes_that_differ_are_refused(call, result):
    with pytest.raises(ValueError, match="indexes of .* differ"):
        call(result)


def test_a_table_with_no_index_pairs_by_position(result):
    expected = result.predict_distribution(SHUFFLED, offset=1).logpdf(SHUFFLED.y)
    distribution = result.predict_distribution(pl.from_pandas(SHUFFLED), offset=SHUFFLED.n)
    np.testing.assert_array_equal(distribution.logpdf(SHUFFLED.y), expected)


def test_a_column_of_0_and_1_is_a_boolean_under_its_own_name(result):
    booleans = TABLE.astype({"t": bool})
    same = quick("y ~ a + b + g + t", booleans, offset=TABLE.n)
    np.testing.assert_array_equal(result.params["t"], same.params["t[T.True]"])
    np.testing.assert_array_equal(result.predict(booleans, offset=1), same.fittedvalues)
    assert result.marginal_effects().estimate["t"] == pytest.approx(4, abs=0.15)


def test_another_value_of_a_0_1_column_is_unknown_and_named(result):
    with pytest.warns(mdplm.UnknownLevelWarning, match="'t'.*0.5.*'continuous'"):
        half = result.predict(TABLE.assign(t=0.5), offset=1)
    pd.testing.assert_series_equal(half, result.predict(TABLE.assign(t=None), offset=1))
    dose = quick("y ~ a + b + g + t", TABLE, kinds={"t": "continuous"})
    at = [dose.predict(TABLE.assign(t=t)).mean() for t in (0, 0.5, 1)]
    assert at[0] + 1 < at[1] < at[2] - 1


def test_items_of_0_and_1_show_their_two_classes():
    rng = np.random.default_rng(0)
    items = rng.random((300, 8)) < np.where(np.arange(300) % 2, 0.9, 0.1)[:, None]
    numbers, booleans = (fit(mdplm.DPMixture(items.astype(dtype))) for dtype in (int, bool))
    assert numbers.partition().equals(booleans.partition())
    assert numbers.partition().value_counts().iloc[:2].sum() > 290
    assert set(numbers.sample(20, seed=0).to_numpy().ravel()) == {0, 1}


@pytest.mark.parametrize(
    ("training", "new"),
    [
        (lambda u: u, lambda u: u.astype(str)),
        (lambda u: u.astype(str), lambda u: u.astype(float)),
        (lambda u: u.map("{:03}".format), lambda u: u),
        (lambda u: pd.to_datetime(u, unit="D"), lambda u: pd.to_datetime(u, unit="D").astype(str)),
    ],
)
def test_groups_are_matched_across_types(training, new):
    table = TABLE.assign(y=TABLE.y + 9 * (TABLE.unit % 2))
    result = quick("y ~ t", table.assign(unit=training(table.unit)), groups="unit")
    np.testing.assert_allclose(
        result.predict(table.assign(unit=new(table.unit))), result.fittedvalues
    )


def test_a_number_that_two_labels_spell_is_refused():
    result = quick("y ~ t", TABLE.assign(unit=["7", "07"] * 100), groups="unit")
    with pytest.raises(ValueError, match="'unit' has 7"):
        result.predict(TABLE.assign(unit=7))


def test_spaces_around_a_label_do_not_count(result):
    padded = TABLE.assign(g=TABLE.g.mask(TABLE.t == 1, " " + TABLE.g + " "))
    for table in (
        padded,
        padded.astype(
            {"g": pd.CategoricalDtype(padded.g.sort_values(key=lambda g: g.str.strip()).unique())}
        ),
    ):
        same = quick("y ~ a + b + g + t", table, offset=TABLE.n)
        pd.testing.assert_frame_equal(same.params, result.params)
    pd.testing.assert_series_equal(result.predict(padded, offset=1), result.fittedvalues)


@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ g", {}), ("y ~ C(g)", {}), ("g ~ a", {}), ("y ~ a", {"groups": "g"}), ("y ~ (1|g)", {})],
)
def test_labels_that_differ_in_case_are_refused_unless_categorical(formula, options):
    table = TABLE.assign(g=["Low", *TABLE.g[1:]])
    with pytest.raises(ValueError, match="'g'.*'Low' and 'low'.*categorical dtype"):
        mdplm.DPGLM.from_formula(formula, table, **options)
    mdplm.DPGLM.from_formula(formula, table.astype({"g": "category"}), **options)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%d%b%Y",
        "%Y-%m",
        "%FT%H:%M:%SZ",
    ],
)
def test_dates_as_text_are_refused(form):
    dates = pd.to_datetime(TABLE.unit * 40, unit="D").dt.strftime(form)
    with pytest.raises(ValueError, match="'when' holds dates"):
        mdplm.DPLM.from_formula("y ~ when", TABLE.assign(when=dates))


@pytest.mark.parametrize("labels", [["10-19", "20-29"], ["May", "June"], ["mark 12", "mark 13"]])
def test_labels_that_only_resemble_dates_are_levels(labels):
    assert len(quick("y ~ band", TABLE.assign(band=labels * 100)).params.columns) == 2


@pytest.mark.parametrize(("column", "code"), [("a", -999), ("b", 9999), ("t", -9), ("y", 1234)])
def test_a_code_for_missing_values_is_named(column, code):
    table = TABLE.assign(**{column: TABLE[column].mask(TABLE.index % 16 == 0, code)})
    with pytest.warns(UserWarning, match=f"'{column}' has the value {code} in 13 rows"):
        mdplm.DPLM.from_formula("y ~ a + b + t", table)


def test_repeated_values_that_are_data_pass_without_a_word():
    rng = np.random.default_rng(0)
    table = TABLE.assign(
        dose=np.tile([0, 1, 10, 100], 50),
        cost=rng.lognormal(5, 2, 200) * TABLE.t,
        visits=rng.negative_binomial(0.3, 0.05, 200),
        capped=np.minimum(rng.normal(80, 15, 200).round(), 99),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        mdplm.DPLM.from_formula("y ~ .", pd.concat([table] * 3))


@pytest.mark.parametrize(
    "form",
    [
        lambda t: pl.from_pandas(t).with_columns(pl.col("yes").cast(pl.Categorical)),
        lambda t: pa.table({"a": t.a, "yes": pa.array(t.yes).dictionary_encode()}),
    ],
)
def test_the_order_of_rows_does_not_order_the_classes(form):
    table = TABLE.assign(yes=np.where(TABLE.a > 0, "yes", "no"))[["a", "yes"]]
    for ascending in (True, False):
        result = quick("yes ~ a", form(table.sort_values("yes", ascending=ascending)))
        assert result.classes == ["no", "yes"]
