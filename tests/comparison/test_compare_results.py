"""This package's models in a comparison, failures, and the reports."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

import mdplm
from comparison.tables import TINY, grouped, mixed_table
from mdplm import compare
from mdplm.comparison import Candidate
from samples import two_lines

DATA = mixed_table()
TRAIN, TEST = DATA[:90], DATA[90:]


@pytest.mark.parametrize(
    ("formula", "options", "models"),
    [
        ("y ~ x", {}, ["mdplm", "dplm", "ols"]),
        ("y ~ x + (1 | unit)", {}, ["mdplm", "dplm", "ols", "mixedlm"]),
        ("answer ~ z", {}, ["mdplm", "dpglm", "logit"]),
        ("g ~ y + x", {}, ["mdplm", "dpglm", "logit"]),
        ("visits ~ x", {"exposure": "time"}, ["mdplm", "dpglm", "glm"]),
        ("y ~ x", {"family": "gamma"}, ["mdplm", "dpglm", "glm"]),
    ],
)
def test_the_usual_models_suit_the_response_and_agree_on_simple_data(formula, options, models):
    result = compare(formula, TRAIN, test=TEST, seed=1, **options, **TINY)
    assert result.models == models
    assert result.table[result.metrics].notna().all(axis=None)
    assert np.ptp(result.table.log_score) < 0.4


def test_angles_are_scored_round_the_circle():
    data = DATA.assign(hour=(DATA.z / 2 + DATA.y / 20) % 24)
    kinds = {"hour": ("circular", 24)}
    result = compare("hour ~ z", data[:90], ["dpglm"], test=data[90:], kinds=kinds, seed=1, **TINY)
    assert result.table.MAE["dpglm"] < 0.5
    assert result.table.coverage["dpglm"] > 0.7


def test_a_mixture_takes_its_groups_from_the_random_term():
    models = {"with": mdplm.DPLM, "without": Candidate("dplm", "y ~ x", groups=None)}
    table = compare("y ~ . + (x | unit)", grouped(12, 20), models, cv=2, repeats=1, seed=1, **TINY)
    assert table.table.MSE["with"] < table.table.MSE["without"] / 2


def test_one_fit_gives_a_confusion_matrix_for_each_layer():
    layered = Candidate("mdplm", procedure="published", layers=2, each_layer=True, cv=2)
    result = compare("answer ~ z", TRAIN, [layered], test=TEST, seed=1, **TINY)
    assert result.models == ["mdplm layer 0", "mdplm layer 1", "mdplm layer 2"]
    assert (
        result.confusion().sum(axis=1).unstack() == TEST.answer.value_counts().sort_index()
    ).all(axis=None)
    assert result.table.Brier.nunique() == 3
    assert result.table.fit_time.nunique() == 1


def test_the_seed_decides_everything_for_any_n_jobs():
    first, second = (
        compare("y ~ x", DATA, ["dplm"], cv=2, repeats=1, seed=3, n_jobs=n, **TINY) for n in (1, 2)
    )
    pd.testing.assert_frame_equal(first.predictions, second.predictions, check_exact=True)


def test_a_failure_is_reported_beside_the_others():
    result = compare("y ~ x", DATA, {"greedy": KNeighborsRegressor(500), "ols": "ols"}, repeats=1)
    assert result.table.failed.tolist() == [5, 0]
    assert result.table.MSE.isna().tolist() == [True, False]
    assert "greedy failed in 5 of 5 fits: Expected n_neighbors" in str(result.summary())
    assert set(result.differences().baseline) == {"ols"}


def test_separation_is_reported_as_no_convergence():
    data = DATA.assign(yes=DATA.z > 0)
    result = compare("yes ~ z", data, ["logit", "dpglm"], cv=2, repeats=1, seed=1, **TINY)
    assert result.table.not_converged["logit"] == 2
    assert np.isfinite(result.table.log_score).all()
    assert "logit did not converge in 2 of 2 fits" in str(result.summary())


class InterruptedOnShortFolds(DummyRegressor):
    def fit(self, x, y):
        if len(y) < 50:
            raise KeyboardInterrupt
        return super().fit(x, y)


def test_ctrl_c_keeps_the_finished_folds():
    splits = [(range(60), range(60, 120)), (range(10), range(10, 120))]
    with pytest.raises(mdplm.Interrupted) as caught:
        compare("y ~ x", DATA, ["ols", InterruptedOnShortFolds()], cv=splits)
    assert caught.value.results.scores.fold.tolist() == [0, 0]


def test_labels_stay_text_in_the_summary_and_the_plot():
    matplotlib.use("agg")
    result = compare("answer ~ z", DATA, {"<b>$a_$": "logit", "ols": "ols"}, repeats=1, seed=1)
    summary = result.summary()
    assert "&lt;b&gt;$a_$" in summary.as_html()
    assert r"\$a\_\$" in summary.as_latex()
    ax = result.plot("Brier")
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_yticklabels()] == result.models
    np.testing.assert_allclose(ax.collections[-1].get_offsets()[:, 0], result.table.Brier)
    matplotlib.pyplot.close(ax.figure)


def test_the_count_of_populations_and_the_procedure_reach_each_mixture():
    table, sizes = two_lines()[0], {"chains": 2, "warmup": 60, "draws": 20, "n_jobs": 1, "seed": 1}

    def error(**options):
        return compare("y ~ x", table, "dpglm", test=table, **sizes, **options).table.MSE.item()

    line = compare("y ~ x", table, "ols", test=table).table.MSE.item()
    assert error(n_components=1) == pytest.approx(line, rel=0.05)
    assert line / 4 > error(procedure="published") != error()
