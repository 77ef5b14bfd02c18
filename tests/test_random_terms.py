"""lme4's terms with a bar, as levels and regressors."""

import numpy as np
import pandas as pd
import pytest

import mdplm
from samples import fit

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "y": RNG.normal(size=48),
        "x": RNG.uniform(1, 2, 48),
        "f": np.tile(["p", "q"], 24),
        "a": np.repeat(["A", "B", "C", "D"], 12),
        "b": np.tile(np.repeat([1, 2, 3], 4), 4),
    }
)


def read(formula, table=TABLE, model=mdplm.DPGLM, **options):
    built = model.from_formula(formula, table, **options)
    return built._schema, built._training.rows


def described(schema):
    return [(t.name, len(t.levels), t.effects, t.is_correlated) for t in schema.random_terms]


@pytest.mark.parametrize(
    ("random", "terms"),
    [
        ("(1 | a)", [("a", 4, ["Intercept"], True)]),
        ("(x | a)", [("a", 4, ["Intercept", "x"], True)]),
        ("(x || a)", [("a", 4, ["Intercept", "x"], False)]),
        ("(0 + x | a)", [("a", 4, ["x"], True)]),
        ("(1 | a/b)", [("a", 4, ["Intercept"], True), ("b:a", 12, ["Intercept"], True)]),
        ("(1 | a:b)", [("a:b", 12, ["Intercept"], True)]),
        ("(1|b) + (0+f|a)", [("b", 3, ["Intercept"], True), ("a", 4, ["f[p]", "f[q]"], True)]),
        ("(f + log(x) | a)", [("a", 4, ["Intercept", "f[T.q]", "log(x)"], True)]),
    ],
)
def test_a_bar_gives_lme4s_terms(random, terms):
    for formula in (f"y ~ x + {random}", f"y ~ {random} + x"):
        schema, rows = read(formula)
        assert described(schema) == terms
        assert [c.variable.name for c in schema.covariates.columns if c.regresses] == ["x"]
        assert rows.z.shape == (48, sum(len(term[2]) for term in terms))
        np.testing.assert_array_equal(rows.group, rows.levels[:, 0])


def test_levels_and_regressors_are_the_tables():
    schema, rows = read("y ~ . - 1 + (log(x) | a/b)")
    assert [v.name for v in schema.covariates.variables] == ["x", "f"]
    assert not schema.has_intercept
    labels = np.array(schema.random_terms[1].levels)[rows.levels[:, 1]]
    assert list(labels) == list(TABLE.b.astype(str) + ":" + TABLE.a)
    np.testing.assert_allclose(rows.z, np.tile(np.c_[np.ones(48), np.log(TABLE.x)], 2))
    moved = schema.with_variables(rows, rows.x * [2, 1])
    np.testing.assert_allclose(moved.z[:, 1], np.log(2 * TABLE.x))
    assert (rows.ungrouped().levels == -1).all()


def test_new_missing_and_absent_levels_are_unknown():
    schema, _ = read("y ~ x + (x | a/b)")
    new = pd.DataFrame({"x": [1, 1, 1, None], "a": ["B", "B", "Z", None], "b": ["1", 9, 1, 1]})
    rows = schema.read(new, {})
    assert rows.levels.tolist() == [[1, 1], [1, -1], [-1, -1], [-1, -1]]
    assert rows.z[3, 1] == pytest.approx(TABLE.x.mean())
    assert schema.read(new.drop(columns="b"), {}).levels[0].tolist() == [1, -1]
    assert (schema.read(new[["x"]], {}).levels == -1).all()
    assert schema.read(new, {"groups": ["A"] * 4}).levels[0].tolist() == [0, 0]


def test_groups_add_an_intercept_unless_the_formula_gives_their_effects():
    assert described(read("y ~ x", groups="a")[0]) == [("a", 4, ["Intercept"], True)]
    assert described(read("y ~ x + (0 + x | a)", groups="a")[0]) == [("a", 4, ["x"], True)]
    schema, rows = read("y ~ x + (1 | b)", groups=TABLE.a.to_numpy())
    assert [len(term.levels) for term in schema.random_terms] == [4, 3]
    np.testing.assert_array_equal(rows.group, np.arange(48) // 12)
    assert not read("y ~ x", model=mdplm.MDPLM, groups="a", procedure="published")[0].random_terms
    assert not mdplm.DPMixture(TABLE, groups="a")._schema.random_terms


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + (| a)", r"in \(\| a\)"),
        ("y ~ x + (1 | )", r"in \(1 \| \)"),
        ("y ~ x + (0 | a)", r"in \(0 \| a\)"),
        ("y ~ x + (1 | a | b)", r"in \(1 \| a \| b\)"),
        ("y ~ x + (1 | log(x))", "must name grouping columns"),
        ("y ~ x + (1 | absent)", "no column 'absent'"),
        ("y ~ x:(1 | a)", r"\(1 \| a\) must be added"),
        ("y ~ x | a", r"\(1 \| group\)"),
        ("y ~ x + (1 | one)", r"\(1 \| one\).*only one level"),
        ("y ~ x + (1 | row)", r"\(1 \| row\).*every row"),
        ("y ~ x + (gappy | a)", "'gappy' has missing values"),
        ("y ~ x + (1 | gappy)", "'gappy'.* has missing values"),
    ],
)
def test_a_term_that_cannot_be_fitted_is_named(formula, message):
    with pytest.raises(ValueError, match=message):
        read(formula, TABLE.assign(one=1, row=range(48), gappy=TABLE.b.where(TABLE.b > 1)))


def test_a_level_for_every_row_suits_counts_and_no_bar_suits_the_published_procedure():
    assert read("b ~ (1 | row)", TABLE.assign(row=range(48)), family="poisson")[0].random_terms
    with pytest.raises(ValueError, match=r"published.*\(1 \| a\)"):
        read("y ~ (1 | a)", model=mdplm.MDPLM, procedure="published")


def test_the_terms_survive_saving(tmp_path):
    result = fit(mdplm.DPLM.from_formula("y ~ x + (scale(x) | a/b)", TABLE))
    result.save(tmp_path / "model")
    before, after = (
        r._fit.schema.read(TABLE, {}) for r in (result, mdplm.load(tmp_path / "model"))
    )
    np.testing.assert_array_equal(after.levels, before.levels)
    np.testing.assert_array_equal(after.z, before.z)


def test_a_bar_in_a_call_or_a_name_is_no_random_term():
    table = TABLE.assign(**{"(a|b)": TABLE.b, "a|b": TABLE.a})
    schema, _ = read("y ~ I((x > 1.5) | (b > 1)) + `(a|b)` + (1 | `a|b`)", table)
    assert described(schema) == [("a|b", 4, ["Intercept"], True)]
    assert len(schema.covariates.columns) == 4
