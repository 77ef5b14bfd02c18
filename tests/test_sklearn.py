import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mdplm.sklearn as ours
from mdplm.models import FIT_OPTIONS
from samples import mixed

pytestmark = pytest.mark.filterwarnings("ignore::mdplm.ConvergenceWarning")
QUICK = {"chains": 2, "warmup": 20, "draws": 8, "n_jobs": 1, "random_state": 0}
SHALLOW = {"max_layers": 1, "cv": None, "noise_rates": (0.05,)}


@parametrize_with_checks(
    [
        ours.DPGLMRegressor(**QUICK),
        ours.DPGLMClassifier(**QUICK),
        ours.MDPLMRegressor(**QUICK, **SHALLOW),
        ours.MDPLMClassifier(**QUICK, **SHALLOW),
        ours.DPMixture(**QUICK),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_and_a_grid_search():
    table = mixed().query("g != 'top'")
    pipeline = make_pipeline(StandardScaler(), ours.DPGLMRegressor(**QUICK))
    grid = {"dpglmregressor__cluster_on": [[], ["x1"]]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(table[["a", "b"]], table.y)
    assert search.best_params_ == {"dpglmregressor__cluster_on": ["x1"]}


def test_a_table_keeps_its_categories_and_gaps():
    table = mixed()
    x = table.drop(columns="y").mask(np.eye(200, 3, dtype=bool))
    labels = np.where(table.y > 1.5, "high", "low")
    classifier = ours.MDPLMClassifier(**QUICK).fit(x, labels)
    assert "g[T.top]" in classifier.results_.params
    assert classifier.score(x, labels) > 0.85


X, Y = mixed()[["a", "b"]], mixed().y


def test_outputs_can_be_written_to_and_any_integer_is_the_same_seed():
    regressor = ours.DPGLMRegressor(**QUICK).fit(X, Y)
    mixture = ours.DPMixture(**QUICK).fit(X)
    outputs = [*regressor.predict(X, True), mixture.predict_proba(X), mixture.score_samples(X)]
    assert all(output.flags.writeable for output in outputs)
    again = ours.DPGLMRegressor(**QUICK | {"random_state": np.int64(0)}).fit(X, Y)
    np.testing.assert_array_equal(again.predict(X), outputs[0])


def test_roles_are_routed_through_cross_validation():
    rng = np.random.default_rng(0)
    time = pd.Series(rng.uniform(1, 50, len(X)))
    counts = rng.poisson(time * np.exp(X.b / 4))
    with sklearn.config_context(enable_metadata_routing=True):
        regressor = ours.DPGLMRegressor(family="poisson", **QUICK)
        regressor.set_fit_request(exposure=True).set_score_request(exposure=True)
        scores = cross_val_score(regressor, X.to_numpy(), counts, cv=2, params={"exposure": time})
    assert scores.min() > 0.8


def test_tables_and_labels_are_read_as_elsewhere():
    with pytest.raises(ValueError, match="indexes of X and y differ"):
        ours.DPGLMRegressor(**QUICK).fit(X, Y.sample(frac=1, random_state=0))
    labels = pd.Series(np.where(Y > 1.5, "yes", "no"))
    classifier = ours.DPGLMClassifier(**QUICK)
    expected = classifier.fit(X, labels).predict_proba(X)
    classifier.fit(X, labels.mask(labels.index < 9, " " + labels))
    assert list(classifier.classes_) == ["no", "yes"]
    np.testing.assert_array_equal(classifier.predict_proba(X), expected)
    stray = labels.mask(labels.index == 0, "Yes")
    with pytest.raises(ValueError, match="'Yes' and 'yes'"):
        classifier.fit(X, stray)
    assert len(classifier.fit(X, stray.astype("category")).classes_) == 3


@pytest.mark.parametrize("name", ours.__all__)
def test_every_argument_of_a_model_and_its_fit_is_offered(name):
    estimator = getattr(ours, name)()
    offered = {*estimator.get_params(), *inspect.signature(estimator.fit).parameters}
    wanted = {*inspect.signature(estimator._model).parameters, *FIT_OPTIONS}
    renamed, of_counts = {"endog", "exog", "data", "transform", "progress"}, {"exposure", "trials"}
    assert wanted - offered <= renamed | (of_counts if "Classifier" in name else set())


def test_populations_can_be_fixed():
    assert (ours.DPMixture(n_components=3, **QUICK).fit(X).results_.n_clusters == 3).all()
    assert len(ours.DPGLMRegressor(n_components=2, **QUICK).fit(X, Y).results_.params) == 2
