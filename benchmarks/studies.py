"""Accuracy, calibration and mixing, on the papers' studies and on the five-regime workload."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.metrics import adjusted_rand_score, log_loss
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


def coverage(inputs: Inputs) -> pd.DataFrame:
    """held-out RMSE, and coverage of 90% intervals, over five 70/30 splits (20 if small)"""
    tables = {name: z_scored(inputs, name) for name in ("concrete", "cmb", "mcycle", "airfoil")}
    tables["heteroscedastic"] = datasets.heteroscedastic(500, seed=0)
    records = []
    for name, table in tables.items():
        for seed in range(5 if len(table) > 500 else 20):
            train, test = train_test_split(table, test_size=0.3, random_state=seed)
            for model in (mdplm.DPLM, mdplm.MDPLM):
                fit = model.from_formula("y ~ .", train).fit(seed=seed)
                covered = test.y.between(*fit.predict_distribution(test).interval(0.9))
                record = {
                    "data": name,
                    "model": model.__name__,
                    "RMSE": mse(fit, test) ** 0.5,
                    "coverage": covered.mean(),
                }
                if name == "cmb":
                    record |= (
                        covered.groupby(pd.cut(test.ell, 3, labels=["low", "middle", "high"]))
                        .mean()
                        .to_dict()
                    )
                records.append(record)
    return pd.DataFrame(records).groupby(["data", "model"], sort=False).mean()


def slides(inputs: Inputs) -> pd.DataFrame:
    """default DPGLM's MSE on the rows not trained on, over 10 splits, beside the published one"""
    solar = inputs.table("solar_flare")
    tables = {name: z_scored(inputs, name) for name in ("cmb", "concrete")}
    tables["solar"] = solar.iloc[:, :11].astype("category").assign(y=solar.total_flares)
    records = []
    for name, family in [("cmb", None), ("concrete", None), ("solar", "poisson"), ("solar", None)]:
        for size, published in PUBLISHED[name].items():
            errors = []
            for seed in range(10):
                train, test = train_test_split(tables[name], train_size=size, random_state=seed)
                fit = mdplm.DPGLM.from_formula("y ~ .", train, family=family).fit(seed=seed)
                errors.append(mse(fit, test))
            records.append((name, fit.family, size, np.mean(errors), stats.sem(errors), published))
    return pd.DataFrame(records, columns=["data", "family", "rows", "MSE", "se", "published"])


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


def mixing(inputs: Inputs) -> pd.DataFrame:
    """one chain's adjusted Rand index less the true model's, on 10,000 rows, over 10 seeds"""
    records = []
    for d, sweeps in ((8, 200), (30, 500)):
        for seed in range(10):
            train, truth = inputs.five_regimes_with_truth(10_000, d, seed)
            x, y, regime = (truth[name][-len(train) :] for name in ("x", "y", "regime"))
            kernels = map(stats.multivariate_normal, truth["centres"], truth["covariances"])
            scores = np.log(truth["weights"]) + np.transpose(
                [kernel.logpdf(x) for kernel in kernels]
            )
            scores += stats.norm.logpdf(
                y[:, None], truth["intercepts"] + x @ truth["slopes"].T, truth["noise"]
            )
            best = adjusted_rand_score(regime, scores.argmax(axis=1))
            for start in (1, 100):
                fit = mdplm.DPLM.from_formula("y ~ .", train).fit(
                    chains=1, warmup=sweeps - 30, draws=30, start_clusters=start, seed=seed
                )
                records.append(
                    (d, sweeps, start, adjusted_rand_score(regime, fit.partition()) - best)
                )
    table = pd.DataFrame(records, columns=["covariates", "sweeps", "start", "gap"])
    return table.groupby(["covariates", "sweeps", "start"])["gap"].agg(["mean", "min"])


def components(inputs: Inputs) -> pd.DataFrame:
    """how often components() finds the five regimes, and its 90% intervals the slopes, in 20
    seeds
    """
    records = []
    for n, d in ((1000, 8), (5000, 8)):
        for seed in range(20):
            _, truth = inputs.five_regimes_with_truth(n, d, seed)
            fit = mdplm.DPLM(truth["y"][-n:], truth["x"][-n:]).fit(seed=seed)
            table = fit.components().query("quantity == 'coefficient' and term != 'Intercept'")
            main = table[table["size"] > 0.02 * n]
            regime = pd.crosstab(fit.partition(), truth["regime"][-n:]).idxmax(axis=1)
            slopes = truth["slopes"][regime[main.cluster.unique()]].ravel()
            found = sorted(regime[main.cluster.unique()]) == list(range(5))
            records.append((n, found, np.mean((main.lower <= slopes) & (slopes <= main.upper))))
    return pd.DataFrame(records, columns=["rows", "found five", "coverage"]).groupby("rows").mean()


if __name__ == "__main__":
    run_studies(__doc__, [simulations, coverage, slides, prostate, mixing, components])
