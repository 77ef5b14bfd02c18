"""Zeros, ratings, shares, heavy tails and censoring, in all that the other families can do."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from scipy import stats

import mdplm
from family_designs import NEW, law_of, simulate, true_log_score
from mdplm.comparison import Candidate
from mdplm.families.censoring import completed
from mdplm.sklearn import DPGLMClassifier, DPGLMRegressor
from samples import QUICK, fit, quick

pytestmark = pytest.mark.filterwarnings("ignore::mdplm.ConvergenceWarning")
CENSORED = ["gaussian", "ordinal", "gamma", "zero_inflated_poisson"]
CASES = [(family, False) for family in NEW] + [(family, True) for family in CENSORED]
SIZES = {name: QUICK[name] for name in ("chains", "warmup", "draws", "n_jobs")}


def options(family, is_censored):
    return {"family": family, "censored": "side" if is_censored else None}


@pytest.mark.parametrize(("family", "is_censored"), CASES)
def test_the_true_distribution_is_recovered(family, is_censored):
    train, (test, law) = (simulate(family, 1000, seed, is_censored) for seed in (0, 1))
    result = quick("y ~ .", train[0], **options(family, is_censored))
    distribution = result.predict_distribution(test[list("abcd")])
    gaps = distribution.logpdf(test.y, test.get("side")) - true_log_score(test, law)
    assert abs(gaps.mean()) < 0.02 + 2 * gaps.sem()
    y = law.draw(np.random.default_rng(2))
    np.testing.assert_allclose(distribution.cdf(y) + distribution.sf(y), 1)
    assert np.abs(distribution.cdf(y) - law.cdf(y)).mean() < 0.045  # sampling error makes it 0.02
    assert stats.kstest(result.quantile_residuals(test), "norm").statistic < 0.07

    few = result.predict_distribution(test[:3])
    samples = few.sample(5000, seed=1)
    np.testing.assert_allclose(np.mean(samples <= y[:3], axis=0), few.cdf(y[:3]), atol=0.03)
    if family != "ordinal":
        assert (np.abs(samples.mean(axis=0) - few.mean()) < 0.08 * few.std()).all()
        # A sample's own spread is erratic under a heavy tail.
        evenly = few.quantile((np.arange(4000) + 0.5) / 4000)
        np.testing.assert_allclose(evenly.std(axis=1), few.std(), rtol=0.08)


@pytest.mark.parametrize(("family", "is_censored"), CASES[:-2])
def test_layers_with_random_effects_and_gaps(family, is_censored, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.uniform(-2, 2, 450), "b": rng.normal(size=450)})
    table["g"], effects = table.index % 30, rng.normal(0, 0.9, 30)
    law = law_of(family, np.sin(2 * table.a) + effects[table.g], table.b - 1)
    y, limit = law.draw(rng), rng.permutation(law.draw(rng)) + (1 if is_censored else np.inf)
    table = table.assign(y=np.minimum(y, limit), side=y >= limit, b=table.b.mask(table.index < 40))
    arguments = options(family, is_censored) | {"n_components": 1}
    result = quick("y ~ a + b + (1 | g)", table, mdplm.MDPLM, **arguments)
    assert np.corrcoef(result.random_effects().estimate, effects)[0, 1] > 0.7
    new = table[30:50].assign(g=lambda t: t.g + 20)
    np.testing.assert_allclose(result.mean_draws(new).mean(axis=0), result.predict(new), atol=1e-6)
    rise = result.contrast(new.assign(a=0.8), new.assign(a=-0.8)).iloc[-1]
    assert rise.lower > 0

    result.save(tmp_path / "model")
    loaded = mdplm.load(tmp_path / "model")
    assert loaded.components().equals(result.components())
    scores = [each.predict_distribution(new).logpdf(new.y) for each in (loaded, result)]
    assert scores[0].equals(scores[1])
    assert np.isfinite(scores[0]).all()


@pytest.mark.parametrize("family", ["ordinal", "hurdle_gamma"])
def test_every_plot_draws_something(family):
    table = simulate(family, 100, 0, True)[0].assign(g=np.arange(100) % 10)
    result = quick("y ~ a + (1 | g)", table, **options(family, True))
    for name in (name for name in dir(result) if name.startswith("plot_")):
        assert all(ax.has_data() for ax in np.ravel(getattr(result, name)())), name
        plt.close("all")


@pytest.mark.parametrize("family", ["student", "ordinal", "hurdle_lognormal"])
def test_two_populations_have_their_own_coefficients(family):
    rng = np.random.default_rng(0)
    side, x = np.where(np.arange(1200) % 3, 1, -1), rng.normal(size=1200)
    table = pd.DataFrame({"x": x, "y": law_of(family, 1.5 * side * x, side * x - 1).draw(rng)})
    model = mdplm.DPGLM.from_formula("y ~ x", table, family=family, n_components=2, cluster_on=[])
    params = fit(model, warmup=200).params
    slope = 3 if family == "ordinal" else 1.5
    np.testing.assert_allclose(params["x"], [slope, -slope], rtol=0.25)
    if "zero: x" in params:
        np.testing.assert_allclose(params["zero: x"], [1, -1], atol=0.5)


class TestRatings:
    LABELS = ["poor", "fair", "good", "great", "best"]
    TABLE = simulate("ordinal", 300, 0)[0]
    RATED = TABLE.assign(y=pd.Categorical.from_codes(TABLE.y, LABELS, ordered=True))

    def test_an_ordered_categorical_is_ordinal_in_its_own_order(self):
        result, coded = quick("y ~ a", self.RATED), quick("y ~ a", self.TABLE, family="ordinal")
        assert (result.family, result.classes) == ("ordinal", self.LABELS)
        assert list(result.params)[:2] == ["a", "poor|fair"]
        np.testing.assert_array_equal(result.predict(), coded.predict())
        medians = result.predict_distribution({"a": [-4, 4]}).quantile(0.5)
        assert list(medians) == ["poor", "best"]

    def test_scikit_learn_keeps_that_order_behind_its_sorted_classes(self):
        x, y = self.RATED[["a"]], self.RATED.y
        classifier = DPGLMClassifier(**SIZES, random_state=1).fit(x, y)
        expected = fit(mdplm.DPGLM(y, x)).predict()[classifier.classes_]
        np.testing.assert_array_equal(classifier.predict_proba(x), expected)

    def test_compare_has_an_ordered_logit(self):
        unordered = Candidate("logit", family="multinomial")
        models = {"mixture": "dpglm", "ordered": "logit", "unordered": unordered}
        result = mdplm.compare("y ~ .", self.RATED, models, cv=3, repeats=1, seed=1, **SIZES)
        scores = result.table.log_score
        assert scores["mixture"] == pytest.approx(scores["ordered"], abs=0.02)
        assert scores["ordered"] > scores["unordered"]
        with pytest.raises(ValueError, match="cannot predict the classes"):
            mdplm.compare("y ~ .", self.RATED, "ols")


class TestCensoring:
    TABLE = simulate("gaussian", 400, 0, True)[0]

    def test_booleans_are_right_censoring_in_arrays_and_scikit_learn(self):
        table = self.TABLE.query("side != 'left'")
        expected = quick("y ~ a", table, censored="side").predict()
        regressor = DPGLMRegressor(**SIZES, random_state=1)
        regressor.fit(table[["a"]], table.y, censored=table.side == "right")
        np.testing.assert_array_equal(regressor.predict(table[["a"]]), expected)

    def test_the_log_likelihood_counts_tails(self):
        result = quick("y ~ .", self.TABLE, censored="side")
        pointwise = result.to_arviz().log_likelihood["y"].to_numpy().sum(axis=2)
        np.testing.assert_allclose(result.traces["log_likelihood"], pointwise, atol=1e-3)
        truth = true_log_score(*simulate("gaussian", 400, 0, True)).sum()
        assert pointwise.mean() == pytest.approx(truth, abs=8)

    def test_compare_scores_tails_and_nothing_else(self):
        test, law = simulate("gaussian", 1000, 1, True)
        result = mdplm.compare("y ~ .", self.TABLE, test=test, censored="side", seed=1, **SIZES)
        assert (result.models, result.metrics) == (["mdplm", "dpglm", "glm"], ["log_score"])
        truth = true_log_score(test, law).mean()
        np.testing.assert_allclose(result.table.log_score, truth, atol=0.03)
        assert "log score" in str(result.summary())
        with pytest.raises(ValueError, match="takes no censored"):
            mdplm.compare("y ~ .", self.TABLE, "ols", censored="side")

    def test_completed_residuals_have_the_kaplan_meier_mean(self):
        # That estimate puts 1/4 at 1, and 3/8 at each of 3 and 7.
        found = completed(np.array([1.0, 2, 3, 7]), np.array([0, 1, 0, 0]))
        np.testing.assert_allclose(found, [1, 5, 3, 7])


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        ([0, 1.5], {"family": "gamma"}, "hurdle_gamma"),
        ([0, 1.5], {"family": "lognormal"}, "hurdle_lognormal"),
        ([-1, 1.5], {"family": "hurdle_gamma"}, "gaussian"),
        ([0, 1.5], {"family": "poisson"}, "hurdle_gamma"),
        ([0, 1.5], {"family": "zero_inflated_poisson"}, "hurdle_gamma"),
        ([0, 0], {"family": "hurdle_gamma"}, "no positive value"),
        ([0.2, 0.4], {"family": "binomial"}, "family='beta'"),
        ([0, 0.5], {"family": "beta"}, "binomial.*move it inside"),
        ([20, 50], {"family": "beta"}, "percentages"),
        (["a", "b", "c"], {"family": "ordinal"}, "no order"),
        (["a", "b", "c"], {"censored": [True] * 12}, "does not apply to the multinomial"),
        ([1, 2.5], {"censored": ["up"] * 12}, "has 'up'"),
        ([1, 2.5], {"censored": [None, True] * 6}, "missing"),
        ([1, 2.5], {"censored": [True] * 12}, "every row"),
        ([1, 2.5], {"censored": [False] * 12, "procedure": "published"}, "no censored"),
    ],
)
def test_an_error_says_what_would_take_the_response(y, arguments, message):
    with pytest.raises(ValueError, match=message):
        mdplm.DPGLM(np.resize(y, 12), np.arange(12.0)[:, None], **arguments)


@pytest.mark.filterwarnings("error")
def test_zeros_and_limits_are_not_taken_for_codes_of_missing_values():
    x, is_out = np.arange(300.0)[:, None], np.arange(300) < 15
    y = np.where(is_out, 0, np.random.default_rng(0).normal(1000, 50, 300))
    with pytest.raises(UserWarning, match="far from its other values"):
        mdplm.DPGLM(y, x)
    mdplm.DPGLM(y, x, family="hurdle_gamma")
    mdplm.DPGLM(y, x, censored=is_out)
    mdplm.DPGLM(y, x, censored=np.where(is_out, "left", "right"))


def test_a_population_that_outlives_the_study_is_predicted_to():
    """A fifth are cured, and all of those are censored at the end of follow-up."""
    rng = np.random.default_rng(0)
    x, is_cured = rng.normal(size=1000), np.arange(1000) % 5 == 0
    time = np.where(is_cured, np.inf, rng.lognormal(x / 4))
    table = pd.DataFrame({"x": x, "y": np.minimum(time, 20), "alive": time > 20})
    result = quick("y ~ x", table, family="lognormal", censored="alive")
    distribution = result.predict_distribution(table[:100])
    assert distribution.sf(20).mean() == pytest.approx(0.2, abs=0.01)
