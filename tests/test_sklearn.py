import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mdplm.sklearn as ours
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
