"""Held-out accuracy of default MDPLM beside its peers.

    python benchmarks/prediction.py DATA_FOLDER

Scores are kept in build/prediction, so a second run fits only what is missing there. The models
named "layer_0" and "layer_1" are the same fit, up to that layer.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import mdplm
from peers import LEVELS, PEERS, Forecast, class_forecast, forecast, responses
from tasks import SET_ASIDE, SIMULATED, Task, all_tasks

PARTS = ("Set aside", "Simulated", "Used in development")


def our_forecast(fit: mdplm.RegressionResults, task: Task, test: pd.DataFrame) -> Forecast:
    if task.kind in ("binary", "multiclass"):
        shares = fit.predict(test).to_numpy()
        shares = shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])
        return class_forecast(shares, responses(task, test))
    distribution = fit.predict_distribution(test)
    logpdf = distribution.logpdf(test[task.response]).to_numpy()
    return Forecast(
        fit.predict(test).to_numpy(), logpdf, distribution.quantile(LEVELS).to_numpy().T
    )


def score(result: Forecast, task: Task, test: pd.DataFrame) -> dict[str, float]:
    """A continuous response is scored in units of its standard deviation."""
    y = responses(task, test)
    if result.quantiles is None:
        errors = result.mean - np.eye(result.mean.shape[1])[y]
        return {
            "rmse": np.sqrt(np.mean(np.sum(errors**2, axis=1)) / 2),
            "nlpd": -result.logpdf.mean(),
        }
    unit = task.table[task.response].std()
    excess = y - result.quantiles
    return {
        "rmse": np.sqrt(np.mean((result.mean - y) ** 2)) / unit,
        "nlpd": -result.logpdf.mean() - np.log(unit) * (task.kind == "continuous"),
        "crps": 2 * np.mean(excess * (LEVELS[:, None] - (excess < 0))) / unit,
        "coverage": np.mean((excess[0] >= 0) & (excess[-1] <= 0)),
    }


def fitted(task: Task, train: pd.DataFrame, seed: int, **options: object) -> mdplm.MDPLMResults:
    options |= task.options
    return mdplm.MDPLM.from_formula(f"`{task.response}` ~ .", train, **options).fit(
        seed=seed, n_jobs=1
    )


def run(model: str, task: Task, n_splits: int) -> pd.DataFrame:
    records = []
    for split, (train, test) in enumerate(task.splits(n_splits)):
        start = time.process_time()
        if model == "mdplm":
            fit = fitted(task, train, split)
            results = {model: our_forecast(fit, task, test)}
            seconds = time.process_time() - start
            for k in (0, 1):
                results[f"layer_{k}"] = our_forecast(fit.layers[min(k, fit.layer)], task, test)
        else:
            try:
                results = {model: forecast(model, task, train, test)}
            except ValueError as error:
                print(f"{model} failed on {task.name}, split {split}: {error}")
                continue
            seconds = time.process_time() - start
        for name, result in results.items():
            row = {"task": task.name, "kind": task.kind, "model": name, "split": split}
            records.append(row | {"cpu": seconds} | score(result, task, test))
    return pd.DataFrame(records)


def report(scores: pd.DataFrame) -> None:
    means = scores.groupby(["task", "kind", "model"], sort=False).mean()
    rows = []
    for (task, kind), table in means.groupby(["task", "kind"], sort=False):
        table = table.droplevel(["task", "kind"])
        ours, peers = table.loc["mdplm"], table.drop(["mdplm", "layer_0", "layer_1"])
        rows.append(
            {
                "task": task,
                "kind": kind,
                "RMSE": ours.rmse,
                "layer 0": table.rmse["layer_0"] / ours.rmse,
                "layer 1": table.rmse["layer_1"] / ours.rmse,
                "best peer": peers.rmse.idxmin(),
                "RMSE ratio": ours.rmse / peers.rmse.min(),
                "over CatBoost": ours.rmse / peers.rmse.get("catboost", np.nan),
                "NLPD gap": ours.nlpd - peers.nlpd.min(),
                "CRPS ratio": ours.crps / peers.crps.min(),
                "coverage": ours.coverage,
                "CPU s": ours.cpu,
            }
        )
    table = pd.DataFrame(rows)
    part_of = np.select(
        [table.task.isin(SET_ASIDE), table.task.isin(SIMULATED)], PARTS[:2], PARTS[2]
    )
    for name, part in table.groupby(part_of):
        is_continuous = part.kind == "continuous"
        print(f"\n{name}")
        print(part.round(3).to_string(index=False, na_rep=""))
        print(
            f"RMSE ratio: geometric mean {np.exp(np.log(part['RMSE ratio']).mean()):.3f}, "
            f"worst {part['RMSE ratio'].max():.3f}. NLPD gap: continuous "
            f"{part['NLPD gap'][is_continuous].mean():.3f}, "
            f"others {part['NLPD gap'][~is_continuous].mean():.3f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder of CSV files that docs/benchmarks.md lists"
    )
    parser.add_argument("--cache", type=Path, default=Path("build/prediction"))
    parser.add_argument("--development", action="store_true", help="skip the tasks set aside")
    parser.add_argument("--splits", type=int, default=2)
    parser.add_argument("--peers", nargs="+", default=PEERS, choices=PEERS)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    scores = []
    for task in all_tasks(arguments.data):
        if arguments.development and task.name in SET_ASIDE:
            continue
        for model in ("mdplm", *arguments.peers):
            path = arguments.cache / f"{task.name}.{model}.csv"
            if not path.exists():
                with threadpool_limits(1):
                    run(model, task, arguments.splits).to_csv(path, index=False)
            scores.append(pd.read_csv(path))
    report(pd.concat(scores))


if __name__ == "__main__":
    main()
