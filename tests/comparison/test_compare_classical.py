"""Classical models in a comparison, against statsmodels and scikit-learn used directly."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from sklearn import compose, ensemble, linear_model, metrics, pipeline, preprocessing, svm

from comparison.tables import grouped, mixed_table
from mdplm import compare
from mdplm.comparison import Candidate

DATA = mixed_table()
TRAIN, TEST = DATA[:90], DATA[90:]


def test_least_squares_has_its_exact_intervals():
    formula = "y ~ np.log(x) + z * g"
    result = compare(formula, TRAIN, ["ols"], test=TEST, level=0.8)
    reference = smf.ols(formula, TRAIN).fit()
    expected = reference.get_prediction(TEST).summary_frame(0.2).set_axis(TEST.index)
    np.testing.assert_allclose(
        result.predictions[["predicted", "lower", "upper"]],
        expected[["mean", "obs_ci_lower", "obs_ci_upper"]],
    )
    errors, scores = TEST.y - expected["mean"], result.table.loc["ols"]
    assert pytest.approx(np.mean(errors**2)) == scores.MSE
    assert pytest.approx(errors.abs().mean()) == scores.MAE
    assert scores.coverage == TEST.y.between(expected.obs_ci_lower, expected.obs_ci_upper).mean()
    assert pytest.approx(reference.aic + 2) == scores.AIC


def test_logit_scores_match_scikit_learns_metrics():
    result = compare("answer ~ z + g", TRAIN, ["logit"], test=TEST)
    reference = smf.logit("yes ~ z + g", TRAIN).fit(disp=False)
    chance, scores = reference.predict(TEST), result.table.loc["logit"]
    assert scores.Brier == pytest.approx(metrics.brier_score_loss(TEST.yes, chance))
    assert scores.log_score == pytest.approx(-metrics.log_loss(TEST.yes, chance))
    assert scores.error_rate == np.mean((chance > 0.5) != TEST.yes)
    assert pytest.approx(reference.aic) == scores.AIC
    confusion = result.confusion("logit")
    assert list(confusion.index) == ["no", "yes"]
    np.testing.assert_array_equal(confusion, metrics.confusion_matrix(TEST.yes, chance > 0.5))


def test_multinomial_logit_matches_unpenalized_scikit_learn():
    result = compare("g ~ y + x", TRAIN, ["logit"], test=TEST)
    reference = linear_model.LogisticRegression(C=1e12, tol=1e-10, max_iter=10_000)
    expected = reference.fit(TRAIN[["y", "x"]], TRAIN.g).predict_proba(TEST[["y", "x"]])
    np.testing.assert_allclose(result.predictions[["P(a)", "P(b)", "P(c)"]], expected, atol=1e-4)


def test_poisson_uses_the_exposure():
    result = compare("visits ~ x", TRAIN, ["glm"], test=TEST, exposure="time")
    reference = smf.glm("visits ~ x", TRAIN, family=sm.families.Poisson(), exposure=TRAIN.time)
    law = stats.poisson(reference.fit().predict(TEST, exposure=TEST.time))
    expected = [law.mean(), law.ppf(0.05), law.ppf(0.95), law.logpmf(TEST.visits)]
    np.testing.assert_allclose(result.predictions.iloc[:, 4:].T, expected, rtol=1e-6)


def test_a_density_is_not_scored_against_a_mass():
    models = {"ols": "ols", "size": Candidate("glm", family="negative_binomial")}
    table = compare("visits ~ x", DATA, models, family="poisson", seed=1).table
    assert table.log_score.isna().tolist() == [True, False]
    assert table.MSE.notna().all()


@pytest.mark.parametrize("by_group", [False, True])
def test_mixed_model_intervals_cover_known_and_new_groups(by_group):
    formula = "y ~ x + (x | unit)"
    data = grouped(60, 6)
    table = compare(formula, data, ["mixedlm", "ols"], by_group=by_group, repeats=1, seed=1).table
    assert table.coverage["mixedlm"] == pytest.approx(0.9, abs=0.05)
    assert (table.MSE["mixedlm"] < table.MSE["ols"] / 2) != by_group
    assert table.not_converged.sum() == table.failed.sum() == 0


def test_mixed_model_copes_with_groups_that_do_not_differ():
    table = compare("y ~ x + z + g + (1 | unit)", DATA, ["mixedlm", "ols"], seed=1).table
    assert table.failed.sum() == 0
    assert table.MSE["mixedlm"] == pytest.approx(table.MSE["ols"], rel=0.05)


def test_estimators_get_encoded_or_raw_columns():
    encoder = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), ["g"]), remainder="passthrough"
    )
    raw = pipeline.make_pipeline(encoder, linear_model.LinearRegression())
    models = ["ols", linear_model.LinearRegression(), Candidate(raw, encode=False)]
    table = compare("y ~ x + g", DATA, [*models, linear_model.BayesianRidge()], seed=1).table
    np.testing.assert_allclose(table.MSE[:3], table.MSE["ols"])
    assert table.coverage.isna().tolist() == [False, True, True, False]
    assert not hasattr(raw[-1], "coef_")


def test_classifiers_are_seeded_and_need_no_probabilities():
    models = [ensemble.RandomForestClassifier(5), svm.LinearSVC()]
    first, second = (compare("answer ~ z", DATA, models, repeats=1, seed=1) for _ in range(2))
    pd.testing.assert_frame_equal(first.predictions, second.predictions)
    assert (first.table.error_rate < 0.45).all()
