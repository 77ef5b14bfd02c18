"""Held to one cluster with a weak prior, a model is the GLM that statsmodels fits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import mdplm
from samples import fit, mixed, of_family, quick, respond

WEAK = mdplm.Prior(concentration=0, coefficient=mdplm.NormalPrior(mean=0, spread=100))
SETTINGS = {"prior": WEAK, "transform": None}


def one_cluster(formula, table, **options):
    return fit(mdplm.DPGLM.from_formula(formula, table, **SETTINGS, **options), draws=1000)


def assert_agrees(result, estimates, errors):
    """With some 400 effective draws, a median is good to 0.06 standard errors."""
    assert (result.n_clusters == 1).all()
    assert sorted(result.params.columns) == sorted(estimates.index)
    assert (abs(result.params.loc[0, errors.index] - estimates) < 0.3 * errors).all()
    widths = result.conf_int().loc[0].diff(axis=1)[1][errors.index]
    np.testing.assert_allclose(widths, 2 * 1.96 * errors, rtol=0.2)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ a * b + g",
        "y ~ a + I(a ** 2) + g:b",
        "y ~ 0 + g + a",
        "y ~ a + b - 1",
        "np.exp(y / 5) ~ C(g, Treatment('mid')) + np.abs(a)",
        "y ~ g * a",
        "y ~ 1",
    ],
)
def test_formulas_mean_what_they_do_in_statsmodels(formula):
    table = mixed(400)
    reference = smf.ols(formula, table).fit()
    result = one_cluster(formula, table)
    assert_agrees(result, reference.params, reference.bse)
    assert (
        np.abs(result.predict(table) - reference.fittedvalues).max() < 0.05 * reference.scale**0.5
    )


def linear(family):
    return of_family(family, 1500, link=lambda a, b: 0.4 * a - 0.3 * b).assign(
        a=lambda t: 10 * t.a + 50
    )


@pytest.mark.parametrize(
    ("family", "theirs"),
    [
        ("binomial", sm.families.Binomial()),
        ("poisson", sm.families.Poisson()),
        ("negative_binomial", sm.families.NegativeBinomial(alpha=0.25)),
        ("gamma", sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_each_family_agrees_with_its_glm(family, theirs):
    table = linear(family)
    reference = smf.glm("y ~ a + b", table, family=theirs).fit()
    assert_agrees(one_cluster("y ~ a + b", table, family=family), reference.params, reference.bse)


def test_multinomial_agrees_with_mnlogit():
    table = linear("multinomial")
    reference = smf.mnlogit("y ~ a + b", table.assign(y=pd.factorize(table.y, sort=True)[0])).fit(
        disp=0
    )
    names = [f"{level}: {term}" for level in "qr" for term in reference.params.index]
    estimates, errors = (
        pd.Series(t.T.to_numpy().ravel(), names) for t in (reference.params, reference.bse)
    )
    assert_agrees(one_cluster("y ~ a + b", table), estimates, errors)


def test_offset_and_exposure_agree_with_the_glm():
    rng = np.random.default_rng(1)
    table = linear("poisson").assign(time=rng.uniform(1, 9, 1500), shift=rng.normal(0, 0.3, 1500))
    table["y"] = respond("poisson", table.b / 2 + np.log(table.time) + table["shift"], rng)
    reference = smf.glm(
        "y ~ a + b", table, offset=table["shift"], exposure=table.time, family=sm.families.Poisson()
    ).fit()
    for result in (
        one_cluster("y ~ .", table, family="poisson", offset="shift", exposure="time"),
        one_cluster("y ~ . + offset(shift + log(time))", table, family="poisson"),
    ):
        assert_agrees(result, reference.params, reference.bse)
        np.testing.assert_allclose(result.predict(table), reference.fittedvalues, rtol=0.01)


def test_trials_agree_with_the_glm():
    rng = np.random.default_rng(1)
    table = linear("binomial").assign(n=rng.integers(1, 20, 1500))
    table["y"] = rng.binomial(table.n, 1 / (1 + np.exp(-table.b)))
    reference = smf.glm("y + I(n - y) ~ a + b", table, family=sm.families.Binomial()).fit()
    result = one_cluster("y ~ .", table, trials="n")
    assert_agrees(result, reference.params, reference.bse)
    np.testing.assert_allclose(result.predict(table), table.n * reference.fittedvalues, rtol=0.01)


def test_a_role_given_as_an_array_is_needed_again():
    table = of_family("poisson")
    result = quick("y ~ a", table, family="poisson", exposure=np.full(len(table), 2.0))
    np.testing.assert_allclose(result.predict(table, exposure=6), 3 * result.fittedvalues)
    with pytest.raises(ValueError, match="exposure"):
        result.predict(table)


@pytest.mark.parametrize(
    "term", ["poly(a, 2)", "bs(a, df=4)", "cr(a, df=3)", "scale(a)", "center(a)"]
)
def test_a_transform_keeps_what_it_learned_in_training(term, tmp_path):
    table = mixed()
    result = quick(f"y ~ {term} + b", table)
    result.save(tmp_path / "model")
    np.testing.assert_allclose(
        mdplm.load(tmp_path / "model").predict(table[:3]), result.fittedvalues[:3]
    )


@pytest.mark.parametrize(
    "term",
    [
        "open('x')",
        "I(a.__class__)",
        "I(__import__('os').getpid())",
        "I([a for a in b])",
        "np.load(a)",
    ],
)
def test_a_formula_calls_only_listed_transforms(term):
    with pytest.raises(ValueError, match="listed transform|no column"):
        mdplm.DPLM.from_formula(f"y ~ {term}", mixed())


@pytest.mark.parametrize(
    "formula", ["a + b", "y ~ a | g", "y + a ~ b", "y ~ y + a", "y ~ (a", "y ~ 0"]
)
def test_a_bad_formula_is_refused(formula):
    with pytest.raises(ValueError, match="formula"):
        mdplm.DPLM.from_formula(formula, mixed())
