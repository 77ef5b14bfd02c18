"""A formula's response and columns, beside statsmodels'."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import mdplm
from designs import TABLE, assert_same_span, design, random_formulas

ATOMS = ["x", "z", "t", "g", "h", "flag", "C(k)", "np.log(x)", "I(x > 2)", "I(z ** 2)", "center(z)"]


def test_generated_formulas_span_statsmodels_design():
    for right in random_formulas(ATOMS, 60):
        theirs = smf.ols(f"y ~ {right}", TABLE)
        assert_same_span(design(mdplm.DPLM.from_formula(f"y ~ {right}", TABLE)), theirs.exog, right)


@pytest.mark.parametrize(
    ("left", "values"),
    [
        ("y - z", TABLE.y - TABLE.z),
        ("y / x * 100", TABLE.y / TABLE.x * 100),
        ("y^2", TABLE.y**2),
        ("-y", -TABLE.y),
        ("log(y) - log(x)", np.log(TABLE.y / TABLE.x)),
        ("I(y + z^(1 + 1))", TABLE.y + TABLE.z**2),
        ("y > 5", TABLE.y > 5),
    ],
)
def test_the_left_side_is_arithmetic(left, values):
    model = mdplm.DPGLM.from_formula(f"{left} ~ g", TABLE)
    np.testing.assert_allclose(model._training.rows.response.y, values)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + x**2", r"write I\(x\*\*2\)"),
        ("y ~ x^2", r"write I\(x\*\*2\)"),
        ("y ~ z + (log(x))**3", r"write I\(log\(x\)\*\*3\)"),
        ("y ~ x + x*x", r"write I\(x \* x\)"),
        ("y ~ x/100", r"write I\(x / 100\)"),
        ("y ~ 2:x", r"write I\(2 \* x\)"),
        ("y ~ . - Flag", "no column 'Flag'"),
        ("y ~ . - (x + log(W))", "no column 'W'"),
        ("y + z ~ x", r"write I\(a \+ b\)"),
        ("cbind(t, k) ~ x", "trials="),
        ("t / k ~ x", "proportions.*trials="),
    ],
)
def test_a_formula_that_would_lose_a_term_shows_what_to_write(formula, message):
    with pytest.raises(ValueError, match=message):
        mdplm.DPGLM.from_formula(formula, TABLE, family="binomial" if "t" in formula else None)


def test_an_expression_is_missing_only_where_it_needs_a_missing_value():
    table = pd.DataFrame({"y": [1, 2, 3, 5], "x": [1, 3, 3, None], "z": [None, None, 7, 8]})
    columns = design(mdplm.DPLM.from_formula("y ~ 0 + where(x > 2, z, 0)", table))
    np.testing.assert_array_equal(columns[:, 0], [0, np.nan, 7, np.nan])


@pytest.mark.parametrize(
    "term", ["scale(c)", "standardize(c)", "poly(c, 2)", "poly(t, 3)", "bs(c, df=4)", "cr(c, df=3)"]
)
def test_a_transform_takes_a_column_with_too_few_values(term):
    columns = design(mdplm.DPLM.from_formula(f"y ~ {term}", TABLE.assign(c=0.1)))
    assert np.abs(columns).max() < 10
    assert np.linalg.matrix_rank(columns) == 1 + ("(t" in term)


def test_a_fold_is_kept_where_a_column_is_constant_or_only_0_and_1():
    table = TABLE.assign(c=[3.0] + [0.0] * 119, visits=[2, *TABLE.t[1:]])
    result = mdplm.compare("y ~ scale(c) + visits", table, ["ols"], repeats=1, seed=0)
    assert set(result.scores.status) == {"ok"}
    assert set(result.scores.message) == {""}
