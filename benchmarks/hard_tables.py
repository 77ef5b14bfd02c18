"""Kinds of table that are hard for an MDPLM, each beside a reference that suits it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special
from sklearn.linear_model import LassoCV

import mdplm
from inputs import Inputs, run_studies


def error(train: pd.DataFrame, test: pd.DataFrame, seed: int) -> float:
    fit = mdplm.MDPLM.from_formula("y ~ .", train).fit(seed=seed)
    return np.sqrt(np.mean((fit.predict(test) - test.y) ** 2))


def peer_error(model: object, train: pd.DataFrame, test: pd.DataFrame) -> float:
    x, x_test = (part.drop(columns="y") for part in (train, test))
    model.fit(x, train.y)
    is_label = train.y.dtype == bool
    predicted = model.predict_proba(x_test)[:, 1] if is_label else model.predict(x_test)
    return np.sqrt(np.mean((predicted - test.y) ** 2))


def ratios(inputs: Inputs, seed: int) -> Iterator[tuple[str, float]]:
    import catboost

    rng, quiet = np.random.default_rng(seed), {"verbose": 0, "allow_writing_files": False}
    table = inputs.table("airfoil").rename(columns={"sound_pressure": "y"})
    table = table.sample(frac=1, random_state=seed)
    empty = table.assign(empty=np.where(rng.random(len(table)) < 0.9, np.nan, table.index % 7))
    with_it, without = (error(t[:1000], t[1000:], seed) for t in (empty, table))
    yield "airfoil and a mostly empty column, over airfoil", with_it / without

    gapped = table.mask(rng.random(table.shape) < 0.1).assign(y=table.y)
    parts = gapped[:1000], gapped[1000:]
    theirs = peer_error(catboost.CatBoostRegressor(**quiet), *parts)
    yield "airfoil less a tenth of its cells, over CatBoost", error(*parts, seed) / theirs

    x = rng.normal(size=(4000, 8))
    odds = 4 * ((x[:, 0] > 0.5) ^ (x[:, 1] < 0)) + 3 * (x[:, 2] > 1) * (x[:, 3] > 0) - 2.5
    table = pd.DataFrame(x).add_prefix("x").assign(y=rng.random(4000) < special.expit(odds))
    parts = table[:1400], table[1400:]
    theirs = peer_error(catboost.CatBoostClassifier(**quiet), *parts)
    yield "thresholds in a yes/no response, over CatBoost", error(*parts, seed) / theirs

    x = rng.normal(size=(1100, 10)) @ rng.normal(0, 0.3, (10, 200)) + rng.normal(size=(1100, 200))
    table = pd.DataFrame(x).add_prefix("x").assign(y=rng.normal(x[:, :8] @ rng.normal(size=8)))
    parts = table[:100], table[100:]
    theirs = peer_error(LassoCV(), *parts)
    yield "100 rows of 200 correlated columns, over the lasso", error(*parts, seed) / theirs

    train, test, best = inputs.five_regimes(2000, 250, seed)
    yield "five regimes, 2,000 by 250, over the truth", error(train, test, seed) / best


def hard(inputs: Inputs) -> pd.DataFrame:
    """ratios of held-out RMSE, for two seeds"""
    return pd.DataFrame({seed: dict(ratios(inputs, seed)) for seed in range(2)})


if __name__ == "__main__":
    run_studies(__doc__, [hard])
