"""Coverage and width of 90% intervals for effects and for the mean, beside the GLM and BART.

    python benchmarks/effects.py --replicates 100 --ihdp DATA_FOLDER/ihdp.csv.gz

Each design has a 0/1 treatment t. Its true effects are averages over the sample's own rows: all of
them, and those with x1 below and above zero. The mean is checked on new rows. The GLM has main
effects only. Every model has its default settings. DPGLM's draws are those of the MDPLM's layer 0,
which is the same fit.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import statsmodels.api as sm
from joblib import Parallel, delayed
from scipy import special

import mdplm
from peers import bart

MODELS = ("dpglm", "glm", "bart", "mdplm")
TAILS = [0.05, 0.95]


@dataclass(frozen=True)
class Design:
    """``mean`` is E[y | x, t]. ``draw`` gives y from x, t and that mean."""

    mean: Callable[[np.ndarray, np.ndarray], np.ndarray]
    draw: Callable[..., np.ndarray] = lambda rng, x, t, mean: rng.normal(mean)
    chance: Callable[[np.ndarray], np.ndarray] = lambda x: np.full(len(x), 0.5)
    family: str = "gaussian"
    shape: tuple[int, int] = (500, 5)


def line(x: np.ndarray) -> np.ndarray:
    return x[:, :3] @ [1, -0.5, 0.25]


def curve(x: np.ndarray) -> np.ndarray:
    return 2 * np.sin(1.5 * x[:, 0]) + x[:, 1] ** 2 / 2 + x[:, 0] * x[:, 2]


def populations(x: np.ndarray, t: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (1 - second) * (line(x) + 1.5 * t) + second * (2 - x[:, 0] + x[:, 1] - 0.5 * t)


def by_x2(x: np.ndarray) -> np.ndarray:
    return special.expit(x[:, 1])


DESIGNS = {
    "linear": Design(lambda x, t: line(x) + 0.5 * t),
    "curved": Design(lambda x, t: curve(x) + t * (1 + np.tanh(x[:, 0]) / 2), chance=by_x2),
    "mixed populations": Design(
        lambda x, t: populations(x, t, np.full(len(x), 0.4)),
        lambda rng, x, t, _: rng.normal(populations(x, t, rng.random(len(x)) < 0.4), 0.5),
    ),
    "confounded": Design(
        lambda x, t: 0.08 * x.sum(axis=1) + 0.5 * t,
        chance=lambda x: special.ndtr(0.15 * x.sum(axis=1)),
        shape=(300, 20),
    ),
    "heavy-tailed": Design(
        lambda x, t: line(x) + 0.5 * t, lambda rng, x, t, mean: mean + rng.standard_t(3, len(x))
    ),
    "binary": Design(
        lambda x, t: special.expit(line(x) + 0.8 * t - 0.5),
        lambda rng, x, t, mean: rng.binomial(1, mean),
        by_x2,
        "binomial",
    ),
    "count": Design(
        lambda x, t: np.exp(0.5 + line(x) / 2 + 0.3 * t),
        lambda rng, x, t, mean: rng.poisson(mean),
        by_x2,
        "poisson",
    ),
    "zero effect": Design(lambda x, t: curve(x) + 0 * t, chance=by_x2),
}


def mean_draws(
    model: str, family: str, x: pd.DataFrame, y: np.ndarray, asked: pd.DataFrame, seed: int
) -> np.ndarray:
    """Draws by asked rows. The GLM's are from its estimates' sampling distribution."""
    if model == "glm":
        laws = {"gaussian": sm.families.Gaussian, "binomial": sm.families.Binomial}
        law = laws.get(family, sm.families.Poisson)()
        fit = sm.GLM(y, sm.add_constant(x), law).fit()
        slopes = np.random.default_rng(seed).multivariate_normal(fit.params, fit.cov_params(), 4000)
        return law.fitted(slopes @ sm.add_constant(asked).to_numpy().T)
    if model == "bart":
        is_binary = family == "binomial"
        draws = bart(x.to_numpy(float), y * 1.0, asked.to_numpy(float), is_binary).y_hat_test.T
        return special.ndtr(draws) if is_binary else draws
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = getattr(mdplm, model.upper())(y, x, family=family).fit(seed=seed, n_jobs=1)
    return result.mean_draws(asked)


def replicate(name: str, models: list[str], seed: int) -> list[dict[str, object]]:
    design, rng = DESIGNS[name], np.random.default_rng(seed)
    n, width = design.shape
    x = rng.normal(size=(n + 200, width))
    t = rng.binomial(1, design.chance(x))
    mean, effect = design.mean(x, t), design.mean(x[:n], 1) - design.mean(x[:n], 0)
    y = design.draw(rng, x, t, mean)[:n]
    table = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(width)]).assign(t=t)
    asked = pd.concat([table[:n].assign(t=1), table[:n].assign(t=0), table[n:]], ignore_index=True)
    halves = np.column_stack([x[:n, 0] < 0, x[:n, 0] > 0])
    averages = {"average": np.full((n, 1), 1 / n), "subgroup": halves / halves.sum(axis=0)}
    records = []
    for model in models:
        draws = mean_draws(model, design.family, table[:n], y, asked, seed)
        treated, untreated, new = np.hsplit(draws, [n, 2 * n])
        pairs = {k: ((treated - untreated) @ w, effect @ w) for k, w in averages.items()}
        for target, (values, truth) in (pairs | {"mean": (new, mean[n:])}).items():
            lower, upper = np.quantile(values, TAILS, axis=0)
            records.append(
                {
                    "design": name,
                    "model": model.upper(),
                    "target": target,
                    "coverage": np.mean((lower <= truth) & (truth <= upper)),
                    "width": np.mean(upper - lower),
                    "squared error": np.mean((values.mean(axis=0) - truth) ** 2),
                }
            )
    return records


def ihdp_error(table: pd.DataFrame, models: list[str]) -> dict[str, float]:
    """The RMSE of each row's treatment effect, in one replicate."""
    x = table.filter(regex="^(treat|x)")
    asked = pd.concat([x.assign(treat=1), x.assign(treat=0)], ignore_index=True)
    errors = {}
    for model in models:
        draws = mean_draws(model, "gaussian", x, table["y"].to_numpy(), asked, 1)
        effects = np.subtract(*np.split(draws.mean(axis=0), 2))
        errors[model.upper()] = np.sqrt(np.mean((effects - (table["mu1"] - table["mu0"])) ** 2))
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--designs", nargs="*", default=list(DESIGNS), choices=DESIGNS)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--ihdp", help="the file of IHDP replicates")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    parallel = Parallel(options.jobs)
    for name in options.designs:
        runs = parallel(
            delayed(replicate)(name, options.models, k) for k in range(options.replicates)
        )
        records = pd.DataFrame([record for run in runs for record in run]).drop(columns="design")
        table = records.groupby(["model", "target"], sort=False).mean()
        table["RMSE"] = table.pop("squared error") ** 0.5
        print(f"\n{name}\n{table.unstack(sort=False).round(3).to_string()}", flush=True)
    if options.ihdp:
        parts = [part for _, part in pd.read_csv(options.ihdp).groupby("replicate")]
        errors = pd.DataFrame(parallel(delayed(ihdp_error)(p, options.models) for p in parts))
        summary = errors.agg(["mean", "median"])
        summary.loc["geometric mean"] = np.exp(np.log(errors).mean())
        print(f"\nIHDP: RMSE of each row's effect\n{pd.concat([errors, summary]).round(3)}")


if __name__ == "__main__":
    main()
