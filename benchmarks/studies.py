"""Held-out accuracy on the papers' studies."""

from itertools import product

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import mdplm
from inputs import Inputs, run_studies
from mdplm import datasets

# DP-GLM's MSE by training size, read from Hannah, Blei and Powell (AISTATS 2010), Figures 2 to 4
PUBLISHED = {
    "cmb": {30: 1.00, 50: 0.94, 100: 0.91, 250: 0.94, 500: 0.83},
    "concrete": {30: 0.47, 50: 0.41, 100: 0.33, 250: 0.29, 500: 0.27},
    "solar": {50: 0.84, 100: 0.76, 200: 0.71, 500: 0.69, 800: 0.63},
}
# Likewise that of their Gaussian process, or for solar flares their Poisson regression
THEIR_BASELINE = {
    "cmb": (1.06, 0.97, 0.93, 0.96, 0.85),
    "concrete": (0.49, 0.45, 0.26, 0.18, 0.14),
    "solar": (0.87, 0.84, 0.80, 0.73, 0.64),
}


def mse(fit: mdplm.RegressionResults, test: pd.DataFrame, **options: int) -> float:
    return float(np.mean((fit.predict(test, **options) - test.y) ** 2))


def z_scored(inputs: Inputs, name: str) -> pd.DataFrame:
    table = inputs.table(name)
    table = table[["ell", "cl"]] if name == "cmb" else table
    y = table.pop(table.columns[-1])
    return table.assign(y=(y - y.mean()) / y.std())


def linear(seed: int, n: int = 200) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (n, 3)) if seed % 2 else rng.normal(size=(n, 3))
    return pd.DataFrame(x).add_prefix("x").assign(y=x @ [1, -2, 0.5] + rng.normal(0, 0.5, n))


def simulations(inputs: Inputs) -> pd.DataFrame:
    """held-out MSE on Lee's simulations and on linear data, over 10 seeds"""
    records = []
    for simulate in (
        datasets.hidden_effect,
        datasets.line_and_cubic,
        datasets.heteroscedastic,
        linear,
    ):
        for seed in range(10):
            train, test = simulate(seed=seed), simulate(n=2000, seed=100 + seed)
            fit = mdplm.MDPLM.from_formula("y ~ .", train).fit(seed=seed)
            plain = mse(mdplm.DPLM.from_formula("y ~ .", train).fit(seed=seed), test)
            records.append(
                (simulate.__name__, plain, mse(fit, test), mse(fit, test) - plain, fit.layer == 0)
            )
    groups = pd.DataFrame(
        records, columns=["data", "DPLM", "MDPLM", "difference", "at layer 0"]
    ).groupby("data", sort=False)
    return groups.mean().assign(se=groups["difference"].sem())


def baseline_error(name: str, train: pd.DataFrame, test: pd.DataFrame) -> float:
    """Of the competitor whose published error is known, to show how hard our splits are."""
    x = pd.get_dummies(pd.concat([train, test]).drop(columns="y"))
    if name == "solar":
        model = PoissonRegressor(alpha=0.1)  # a level with no flares has no finite coefficient
    else:
        x = (x - x.mean()) / x.std()
        model = GaussianProcessRegressor(1.0 * RBF() + WhiteKernel(0.3))
    return np.mean((model.fit(x[: len(train)], train.y).predict(x[len(train) :]) - test.y) ** 2)


def slides(inputs: Inputs) -> pd.DataFrame:
    """MSE on the rows not trained on, over 10 splits"""
    solar = inputs.table("solar_flare")
    tables = {name: z_scored(inputs, name) for name in ("cmb", "concrete")}
    tables["solar"] = solar.iloc[:, :11].astype("category").assign(y=solar.total_flares)
    records = []
    for name, family in [("cmb", None), ("concrete", None), ("solar", "poisson")]:
        for size, seed in product(PUBLISHED[name], range(10)):
            train, test = train_test_split(tables[name], train_size=size, random_state=seed)
            record = {"data": name, "rows": size, "baseline": baseline_error(name, train, test)}
            for procedure in ("default", "published"):
                model = mdplm.DPGLM.from_formula("y ~ .", train, family=family, procedure=procedure)
                record[procedure] = mse(model.fit(chains=4, draws=100, seed=seed), test)
            theirs = dict(zip(PUBLISHED[name], THEIR_BASELINE[name], strict=True))[size]
            record |= {"their DP-GLM": PUBLISHED[name][size], "their baseline": theirs}
            records.append(record | {"gap": record["default"] - record["baseline"]})
    groups = pd.DataFrame(records).groupby(["data", "rows"])
    return groups.mean().join(groups[["baseline", "gap"]].sem().add_prefix("se of "))


def prostate(inputs: Inputs) -> pd.DataFrame:
    """DPGLM and the full logit model on 50 stratified 263/113 splits"""
    table = inputs.table("prostate").dropna().drop(columns="id")
    formula = "capsule ~ " + " + ".join(table.columns.drop("capsule"))
    records = []
    for seed in range(50):
        train, test = train_test_split(
            table, test_size=113, stratify=table.capsule, random_state=seed
        )
        fits = (
            mdplm.DPGLM.from_formula(formula, train).fit(seed=seed),
            smf.logit(formula, train).fit(disp=False),
        )
        shares = [fit.predict(test) for fit in fits]
        records.append(
            [[np.mean((p > 0.5) != test.capsule), log_loss(test.capsule, p)] for p in shares]
        )
    scores = np.array(records)
    rows = [*scores.mean(axis=0), stats.sem(scores[:, 0] - scores[:, 1])]
    return pd.DataFrame(
        rows, ["DPGLM", "logit", "se of the difference"], ["error rate", "log loss"]
    )


if __name__ == "__main__":
    run_studies(__doc__, [simulations, slides, prostate])
