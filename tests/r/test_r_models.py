"""R's classical models, alone and in a comparison."""

import numpy as np
import pytest

import mdplm
from comparison.tables import grouped, mixed_table
from family_designs import simulate
from mdplm import compare

SLEEP = "Reaction ~ Days + (Days | Subject)"


def by_model(result, column):
    return result.predictions.groupby("model", sort=False)[column].apply(np.array)


def test_sleepstudy_gives_lme4s_published_fit(r):
    fit = mdplm.r.lmer(SLEEP, r("lme4::sleepstudy"))
    assert fit.params.round(3).to_dict() == {"(Intercept)": 251.405, "Days": 10.467}
    assert round(fit.reml_criterion, 1) == 1743.6
    assert fit.converged
    assert fit.random_effects["Subject"].shape == (18, 2)
    assert fit.predict({"Days": 0, "Subject": "new"})[0] == pytest.approx(251.405, abs=1e-3)
    assert "REML criterion at convergence: 1743.6" in fit.summary()
    assert mdplm.r.lmer(SLEEP, r("lme4::sleepstudy"), REML=False).aic == pytest.approx(fit.aic)


def test_cbpp_gives_lme4s_published_aic(r):
    cbpp = r("lme4::cbpp")
    formula = "cbind(incidence, size - incidence) ~ period + (1 | herd)"
    fit = mdplm.r.glmer(formula, cbpp, "binomial")
    assert round(fit.aic, 2) == 194.05
    result = compare("incidence ~ period + (1 | herd)", cbpp, ["glmer"], trials="size", test=cbpp)
    assert round(result.table.AIC["glmer"], 2) == 194.05
    # The comparison averages over the herd's effect, where lme4 plugs in its mode.
    plugged_in = fit.predict(cbpp) * np.array(cbpp.rx2("size"))
    np.testing.assert_allclose(result.predictions.predicted, plugged_in, rtol=0.25)


def test_the_two_logits_agree_on_the_prostate_data(r, prostate):
    result = compare("capsule ~ .", prostate, ["logit", "r_glm"], repeats=1, seed=1)
    np.testing.assert_allclose(*by_model(result, "P(1)"), atol=1e-7)
    assert result.table.AIC["logit"] == pytest.approx(result.table.AIC["r_glm"])


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ x * g + offset(z)", "gaussian"),
        ("y ~ x", "gamma"),
        ("exp(z * x / 2) ~ x", "gamma"),
        ("visits ~ 0 + x", "negative_binomial"),
        ("visits ~ 0 + g", "negative_binomial"),
        ("visits ~ x + offset(log(time))", "poisson"),
        ("visits ~ x + offset(log(time))", "negative_binomial"),
    ],
)
def test_the_two_glms_agree(r, formula, family):
    result = compare(formula, mixed_table(), ["glm", "r_glm"], family=family, repeats=1, seed=1)
    np.testing.assert_allclose(*by_model(result, "log_score"), atol=1e-3)
    assert result.table.AIC["glm"] == pytest.approx(result.table.AIC["r_glm"], abs=0.01)


@pytest.mark.parametrize("by_group", [False, True])
def test_the_two_mixed_models_agree(r, by_group):
    data = r("lme4::sleepstudy")
    result = compare(SLEEP, data, ["mixedlm", "lmer"], by_group=by_group, repeats=1, seed=1)
    np.testing.assert_allclose(*by_model(result, "upper"), rtol=1e-3)
    assert result.table.AIC["mixedlm"] == pytest.approx(result.table.AIC["lmer"], abs=0.01)


@pytest.mark.parametrize(
    "random", ["(x || unit)", "(0 + x | unit) + (1 | half)", "(1 | unit/half)"]
)
def test_a_comparison_predicts_what_lmer_itself_does(r, random):
    data = grouped(20, 12).assign(half=np.arange(240) % 2, x=lambda table: table.x + 2)
    train, test = data[:200], data[190:]
    result = compare(f"y ~ x + {random}", train, ["lmer"], test=test)
    expected = mdplm.r.lmer(f"y ~ x + {random}", train).predict(test)
    np.testing.assert_allclose(result.predictions.predicted, expected, atol=2e-3)


def test_column_names_are_never_code(r):
    name = "x); stop('ran'); (x"
    data = grouped(10, 6).rename(columns={"x": name, "unit": "a b"})
    assert compare("y ~ . + (1 | `a b`)", data, ["lmer"], repeats=1).table.failed["lmer"] == 0
    assert name in mdplm.r.glm("y ~ .", data).params.index[1]


def test_rs_errors_and_warnings_come_back(r):
    data = mixed_table()
    with pytest.raises(ValueError, match="'absent' not found"):
        mdplm.r.glm("y ~ absent", data)
    result = compare("yes ~ z", data.assign(yes=data.z > 0), ["r_glm"], cv=2, repeats=1, seed=1)
    assert set(result.scores.status) == {"not converged"}
    assert "did not converge" in result.scores.message[0]


def test_a_failed_gradient_check_is_not_hidden_by_a_later_warning(r):
    cbpp = mdplm.r.from_r(r("lme4::cbpp"))
    cbpp["big"] = 1000.0 * cbpp["size"]
    fit = mdplm.r.glmer("incidence ~ big + (1 | herd)", cbpp, "poisson")
    assert any("failed to converge" in message for message in fit.messages)
    assert r("function(m) m@optinfo$conv$lme4$code")(fit.r_object)[0] > 0
    assert not fit.converged


@pytest.mark.parametrize("shape", [2, 25])
def test_a_gamma_mixed_model_covers_new_groups(r, shape):
    rng = np.random.default_rng(0)
    unit = np.r_[np.arange(800) // 10, 80 + np.arange(800)]
    data = {"unit": unit, "y": rng.gamma(shape, np.exp(rng.normal(0, 0.5, 880))[unit] / shape)}
    train, test = np.split(np.arange(1600), 2)
    result = compare("y ~ (1 | unit)", data, ["glmer"], family="gamma", cv=[(train, test)])
    assert result.table.coverage["glmer"] == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(("response", "family"), [("y", "gamma"), ("visits", "negative_binomial")])
def test_a_mixed_models_aic_is_rs(r, response, family):
    data, formula = mixed_table().assign(unit=np.arange(120) % 12), f"{response} ~ x + (1 | unit)"
    result = compare(formula, data, ["glmer"], family=family, test=data)
    expected = r("AIC")(mdplm.r.glmer(formula, data, family).r_object)[0]
    assert result.table.AIC["glmer"] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("family", ["gaussian", "lognormal"])
def test_survreg_and_statsmodels_agree_on_censored_rows(r, family):
    table = simulate(family, 200, 0, is_censored=True)[0].assign(shift=lambda t: t.d / 2)
    roles = {"family": family, "censored": "side", "offset": "shift"}
    result = mdplm.compare("y ~ a + b", table, ["survreg", "glm"], test=table, **roles)
    assert (result.scores.status == "ok").all()
    scores = result.table[["AIC", "log_score"]]
    np.testing.assert_allclose(scores.loc["survreg"], scores.loc["glm"], rtol=1e-5)
