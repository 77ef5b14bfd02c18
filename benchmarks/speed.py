"""Speed beside the peers, through the public API. Read the ratios: the seconds are noisy."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special
from sklearn.model_selection import train_test_split

import mdplm
from inputs import Inputs, run_studies
from mdplm.mixture.convergence import effective_size
from mdplm.sklearn import DPGLMRegressor


def timed(
    work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, object]:
    """The shortest time, and the result."""
    seconds = []
    for _ in range(repeats):
        start = clock()
        result = work()
        seconds.append(clock() - start)
    return min(seconds), result


def partition_likelihood(data: np.ndarray, labels: np.ndarray) -> float:
    """Of a Gaussian mixture with its parameters integrated out, up to a constant.

    bayesm does not keep its likelihood, so both samplers are judged on this one.
    """
    d, total = data.shape[1], 0.0
    for label in np.unique(labels):
        rows = data[labels == label]
        n, sums = len(rows), rows.sum(axis=0)
        scatter = np.eye(d) + rows.T @ rows - np.outer(sums, sums) / (n + 1)
        total += special.multigammaln((n + d + 2) / 2, d) - special.multigammaln((d + 2) / 2, d)
        total -= ((n + d + 2) * np.linalg.slogdet(scatter)[1] + d * np.log(n + 1)) / 2
    return total


def effective_size_of(table: pd.DataFrame, draws: np.ndarray) -> float:
    data = table.to_numpy()
    return effective_size(np.array([[partition_likelihood(data, labels) for labels in draws]]))


def bayesm(inputs: Inputs, train: pd.DataFrame, sweeps: int) -> tuple[float, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        data, labels = Path(folder, "data.csv"), Path(folder, "labels")
        train.to_csv(data, index=False)
        command = [inputs.rscript, Path(__file__).with_name("bayesm.R"), data, str(sweeps), labels]
        seconds = float(subprocess.run(command, capture_output=True, check=True).stdout)
        return seconds, np.fromfile(labels, np.int32).reshape(sweeps, -1)


def sampler(inputs: Inputs) -> pd.DataFrame:
    """CPU time of one chain, warm-up included, beside bayesm's; medians over 3 data sets"""
    records = []
    for n, d, warmup, draws, theirs in (
        (500, 2, 500, 4000, 4500),
        (1000, 8, 500, 2000, 2500),
        (10_000, 8, 250, 200, 100),
    ):
        for seed in range(3):
            train, test, best = inputs.five_regimes(n, d, seed)
            peer_seconds, peer_labels = bayesm(inputs, train, theirs)
            for procedure in ("published", "default"):
                model = mdplm.DPLM.from_formula("y ~ .", train, procedure=procedure)
                run = partial(model.fit, chains=1, warmup=warmup, draws=draws, seed=1, n_jobs=1)
                seconds, fit = timed(run, 2, time.process_time)
                sweep, peer_sweep = seconds / (warmup + draws), peer_seconds / theirs
                record = {"procedure": procedure, "rows": n, "covariates": d, "ms": 1e3 * sweep}
                record |= {"bayesm ms": 1e3 * peer_sweep, "times faster": peer_sweep / sweep}
                record["RMSE / true"] = np.sqrt(np.mean((fit.predict(test) - test.y) ** 2)) / best
                if theirs > warmup:
                    ours = effective_size_of(train, fit._fit.layer.draws.labels) / seconds
                    peer = effective_size_of(train, peer_labels[warmup:]) / peer_seconds
                    record["ESS/s ratio"] = ours / peer
                records.append(record)
    return pd.DataFrame(records).groupby(["procedure", "rows", "covariates"]).median()


def jobs(inputs: Inputs) -> pd.DataFrame:
    """wall seconds on concrete, beside stochtree's BART with 1,000 draws"""
    from stochtree import BARTModel

    train, test = train_test_split(inputs.table("concrete"), test_size=0.3, random_state=0)
    x, many = train.drop(columns="strength"), test.sample(100_000, replace=True, random_state=0)
    rows = {}

    def run_bart(threads: int) -> BARTModel:
        model = BARTModel()
        model.sample(
            x.to_numpy(),
            train.strength.to_numpy(),
            num_mcmc=1000,
            general_params={"num_threads": threads},
        )
        return model

    fitting, bart = min(
        (timed(lambda t=threads: run_bart(t)) for threads in (1, 2)), key=lambda run: run[0]
    )
    # A tenth of the rows, since it holds every draw of every row in memory
    tenth = many[x.columns].to_numpy()[:10_000]
    predicting = 10 * timed(lambda: bart.predict(tenth, terms="y_hat", type="mean"))[0]
    rows["BART"] = {"fit": fitting, "predict 100,000": predicting}
    for model in (mdplm.DPLM(train.strength, x), mdplm.MDPLM(train.strength, x)):
        seconds, fit = timed(lambda m=model: m.fit(seed=1), 3)
        with tempfile.TemporaryDirectory() as folder:
            rows[type(model).__name__] = {
                "fit": seconds,
                "predict 100,000": timed(lambda f=fit: f.predict(many), 2)[0],
                "one core / two": timed(lambda m=model: m.fit(seed=1, n_jobs=1), 2)[0] / seconds,
                "predict 1": timed(lambda f=fit: f.predict(test[:1]), 20)[0],
                "interval 10,000": timed(
                    lambda f=fit: f.predict_distribution(many[:10_000]).interval()
                )[0],
                "partition": timed(fit.partition)[0],
                "summary": timed(fit.summary)[0],
                "save": timed(lambda f=fit: f.save(Path(folder, "model")))[0],
            }
    return pd.DataFrame(rows)


_LARGE_FIT = """
import re, runpy, sys, time, mdplm
workload, model, n, d = sys.argv[1:]
train, test, best = runpy.run_path(workload)["five_regimes"](int(n), int(d), 0)
start = time.perf_counter()
fit = getattr(mdplm, model).from_formula("y ~ .", train).fit(seed=1)
seconds = time.perf_counter() - start
error = ((fit.predict(test) - test.y) ** 2).mean() ** 0.5 / best
start = time.perf_counter()
fit.summary()
summary = time.perf_counter() - start
fit.predict(train)
# Unlike getrusage, this does not inherit the peak of the parent process.
peak = int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
print(seconds, peak / 2**20, error, summary)
"""


def scaling(inputs: Inputs) -> pd.DataFrame:
    """default fits in a new process; its peak memory includes the data and predicting every row"""
    rows = {}
    for job in [
        ("DPLM", 10_000, 8),
        ("DPLM", 100_000, 8),
        ("DPLM", 1_000_000, 8),
        ("MDPLM", 100_000, 8),
        ("DPLM", 2000, 250),
    ]:
        command = [sys.executable, "-c", _LARGE_FIT, inputs.folder / "workload.py", *map(str, job)]
        rows[job] = list(map(float, subprocess.check_output(command).split()))
    return pd.DataFrame(rows, ["fit seconds", "peak GB", "RMSE / true", "summary seconds"]).T


def cores(inputs: Inputs) -> pd.DataFrame:
    """wall time on one core over that on two, for default fits of the workload"""
    rows = {}
    for model, n in ((mdplm.DPLM, 5000), (mdplm.MDPLM, 5000)):
        built = model.from_formula("y ~ .", inputs.five_regimes(n, 8, 0)[0])
        one, two = (timed(partial(built.fit, seed=1, n_jobs=jobs), 2)[0] for jobs in (1, 2))
        rows[model.__name__, n] = {"seconds on two": two, "one core / two": one / two}
    return pd.DataFrame(rows).T


def interfaces(inputs: Inputs) -> pd.DataFrame:
    """wall seconds to fit a default DPLM and predict its rows, by interface"""
    rows = {}
    for n, d in ((150, 3), (30_000, 5)):
        train = inputs.five_regimes(n, d, 7)[0]
        x, y = train.drop(columns="y").to_numpy(), train.y.to_numpy()
        ways = {
            "formula": lambda t=train: mdplm.DPLM.from_formula("y ~ .", t).fit(seed=1).predict(t),
            "arrays": lambda x=x, y=y: mdplm.DPLM(y, x).fit(seed=1).predict(x),
            "scikit-learn": lambda x=x, y=y: DPGLMRegressor(random_state=1).fit(x, y).predict(x),
        }
        rows[f"{n} rows"] = {name: timed(way, 2)[0] for name, way in ways.items()}
    importing = timed(
        lambda: subprocess.run([sys.executable, "-c", "import mdplm"], check=True), 3
    )[0]
    return pd.DataFrame(rows).assign(**{"import mdplm": importing})


if __name__ == "__main__":
    run_studies(__doc__, [sampler, jobs, cores, scaling, interfaces])
