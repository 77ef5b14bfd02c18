"""Folds, random-effect syntax and paired differences."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import TimeSeriesSplit

from comparison.tables import mixed_table
from mdplm import compare
from mdplm.comparison import Candidate

DATA = mixed_table()
PAIR = {"full": "ols", "small": Candidate("ols", "y ~ x")}


def test_models_share_folds_and_each_repeat_covers_every_row():
    rows = compare("y ~ x + z", DATA, PAIR, cv=4, repeats=3, seed=1).predictions
    folds = rows.groupby(["model", "fold"])["row"].apply(tuple)
    assert folds["full"].equals(folds["small"])
    assert folds["full"].nunique() == 12
    for repeat in range(3):
        assert sorted(sum(folds["full"].iloc[4 * repeat : 4 * repeat + 4], ())) == list(DATA.index)


def test_folds_share_out_a_rare_class():
    data = DATA.assign(rare=np.arange(120) < 5)
    rows = compare("rare ~ x", data, ["logit"], seed=1).predictions
    assert (pd.crosstab(rows["fold"], rows["observed"])[True] == 1).all()


@pytest.mark.parametrize(("by_group", "folds_of_a_group"), [(True, 1), (False, 5)])
def test_groups_are_kept_whole_or_shared_out(by_group, folds_of_a_group):
    rows = compare("y ~ x", DATA, ["ols"], groups="unit", by_group=by_group, repeats=1).predictions
    assert (rows.groupby(rows["row"] % 12)["fold"].nunique() == folds_of_a_group).all()


def test_a_splitter_gives_the_folds():
    rows = compare("y ~ x", DATA, ["ols"], cv=TimeSeriesSplit(3)).predictions
    assert rows.groupby("fold")["row"].min().tolist() == [30, 60, 90]


def test_standard_errors_allow_for_overlap():
    result = compare("y ~ x + z", DATA, PAIR, cv=4, repeats=3, seed=1)
    errors = result.scores.pivot(index="fold", columns="model", values="MSE")
    gaps, found = errors["small"] - errors["full"], result.differences().iloc[0]
    assert found.difference == pytest.approx(gaps.mean())
    assert found.std_error == pytest.approx(np.sqrt((1 / 12 + 30 / 90) * gaps.var()))
    assert result.differences("small").difference[0] == pytest.approx(-gaps.mean())


def test_one_test_set_gives_the_paired_t_test():
    result = compare("y ~ x + z", DATA[:80], PAIR, test=DATA[80:])
    rows = result.predictions.set_index("model")
    squares = (rows.observed - rows.predicted) ** 2
    expected = stats.ttest_rel(squares["small"], squares["full"])
    assert result.differences().p_value[0] == pytest.approx(expected.pvalue)
