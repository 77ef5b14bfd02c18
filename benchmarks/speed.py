"""Speed beside the peers, through the public API. Read the ratios: the seconds are noisy."""

import ctypes
import io
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy import special

import mdplm
from family_designs import NEW, simulate
from inputs import Inputs, run_studies
from mdplm.mixture.convergence import effective_size
from mdplm.sklearn import DPGLMClassifier, DPGLMRegressor
from tasks import all_tasks

Split = tuple[str, pd.DataFrame, pd.DataFrame, dict]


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


def cpu(work: Callable[[], object], repeats: int = 1) -> tuple[float, object]:
    return timed(work, repeats, time.process_time)


def uci(inputs: Inputs, names: tuple[str, ...]) -> Iterator[Split]:
    """The first standard split of each."""
    for name in names:
        yield f"uci {name}", *inputs.standard_split(name, 0), {}


def real(inputs: Inputs, names: tuple[str, ...]) -> Iterator[Split]:
    for task in all_tasks(inputs.folder / "data"):
        if task.name in names:
            parts = (part.rename(columns={task.response: "y"}) for part in next(task.splits(1)))
            yield task.name, *parts, task.options


def many_levels() -> Split:
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=(2500, 3)), np.arange(2500) % 500
    y = rng.normal(np.sin(2 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.7, 500)[level], 0.5)
    table = pd.DataFrame(x).add_prefix("x").assign(g=[f"level{k}" for k in level], y=y)
    return "500 levels", table[:2000], table[2000:], {"kinds": {"g": "categorical"}}


def whole_job(train: pd.DataFrame, test: pd.DataFrame, options: dict) -> pd.Series:
    fit = mdplm.MDPLM(train.y, train.drop(columns="y"), **options).fit(seed=1)
    fit.predict_distribution(test).interval()
    return fit.predict(test)


def beside(peer: str, their_job: Callable[..., tuple], splits: list[Split]) -> pd.DataFrame:
    """``their_job`` gives its wall seconds, CPU seconds and predictions."""
    whole_job(splits[0][1][:100], splits[0][2][:5], splits[0][3])  # loads the libraries
    rows = {}
    for name, train, test, options in splits:
        ours, theirs = clocked(partial(whole_job, train, test, options)), their_job(train, test)
        rows[name] = {"wall s": ours[0], "CPU s": ours[1], f"{peer} wall s": theirs[0]}
        rows[name] |= {"wall ratio": ours[0] / theirs[0], "CPU ratio": ours[1] / theirs[1]}
        errors = [np.linalg.norm(job[2] - test.y) for job in (ours, theirs)]
        rows[name]["RMSE ratio"] = errors[0] / errors[1]
    return pd.DataFrame(rows).T


def clocked(work: Callable[[], object]) -> tuple[float, float, object]:
    wall, (seconds, result) = timed(partial(cpu, work))
    return wall, seconds, result


def boosting(inputs: Inputs) -> pd.DataFrame:
    """default MDPLM's fit, mean and 90% intervals, over default CatBoost's fit and mean"""
    from catboost import CatBoostRegressor

    def job(train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, float, object]:
        labels = list(train.select_dtypes(exclude=["number", "bool"]))
        x, x_test = (t.drop(columns="y").fillna(dict.fromkeys(labels, "")) for t in (train, test))
        model = CatBoostRegressor(cat_features=labels, verbose=0, allow_writing_files=False)
        return clocked(lambda: model.fit(x, train.y).predict(x_test))

    tables = [*uci(inputs, ("concrete", "power", "protein")), *real(inputs, ("ames",))]
    return beside("CatBoost", job, [*tables, many_levels()])


def bart(inputs: Inputs) -> pd.DataFrame:
    """the same job on the workload, over stochtree's BART with 1,000 draws, on one thread or two

    Above 3,000 rows, BART runs 0 draws and 30, and its times are extended along that line.
    """
    from stochtree import BARTModel

    def run(train: pd.DataFrame, test: pd.DataFrame, draws: int, threads: int) -> np.ndarray:
        model, options = BARTModel(), {"num_threads": threads, "random_seed": 1}
        x, x_test = (table.drop(columns="y").to_numpy() for table in (train, test))
        model.sample(x, train.y.to_numpy(), X_test=x_test, num_mcmc=draws, general_params=options)
        return model.y_hat_test.mean(axis=1)

    def job(train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, float, object]:
        timing = partial(run, train, test)
        if len(train) <= 3000:
            return min((clocked(partial(timing, 1000, t)) for t in (1, 2)), key=lambda r: r[0])
        none, some = (clocked(partial(timing, draws, 2)) for draws in (0, 30))
        return *(a + (b - a) * 1000 / 30 for a, b in zip(none[:2], some[:2], strict=True)), np.nan

    splits = [(n, *inputs.five_regimes(n, 8, 0)[:2], {}) for n in (300, 3000, 100_000)]
    return beside("BART", job, [(n, train, test[:500], o) for n, train, test, o in splits])


def layer(inputs: Inputs) -> pd.DataFrame:
    """CPU seconds of a default DPGLM on one core"""
    names = "abalone breast_cancer categorical juice randhie wage vehicle bikeshare meats"
    splits = [*uci(inputs, ("concrete", "power")), *real(inputs, (*names.split(), "ames"))]
    for n, d in ((2000, 250), (150, 400)):
        splits.append((f"{d} columns", *inputs.five_regimes(n, d, 0)[:2], {}))
    rows = {}
    for name, train, _, options in [*splits, many_levels()]:
        model = mdplm.DPGLM(train.y, train.drop(columns="y"), **options)
        seconds, fit = cpu(partial(model.fit, seed=1, n_jobs=1))
        rows[name] = {"rows": len(train), "CPU s": seconds, "populations": fit.n_clusters.mean()}
    return pd.DataFrame(rows).T


def added_megabytes(work: Callable[[], object]) -> tuple[float, float]:
    """CPU seconds, and how far the process's memory peaks above where it was. Needs glibc."""

    def peak() -> float:
        return int(re.search("VmHWM:(.*)kB", Path("/proc/self/status").read_text())[1]) / 1024

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    return cpu(work)[0], peak() - before


def reading(inputs: Inputs) -> pd.DataFrame:
    """CPU time over the default fit's, and added memory, to read a DPGLM; each from a fresh copy"""
    import arviz  # noqa: F401  Imports are not counted.
    from matplotlib import pyplot

    rng, (large, small) = (
        np.random.default_rng(0),
        (inputs.five_regimes(n, 8, 0)[0] for n in (20_000, 1000)),
    )
    counted = small.assign(y=rng.binomial(40, special.expit(small.y)), n=40)
    models = {
        "20,000 rows": mdplm.DPGLM.from_formula("y ~ .", large),
        "1,000 rows": mdplm.DPGLM.from_formula("y ~ .", small),
        "1,000 binomial": mdplm.DPGLM.from_formula("y ~ .", counted, family="binomial", trials="n"),
    }
    names = (
        "predict summary partition components membership membership_effects credible_band "
        "marginal_effects variable_importance quantile_residuals to_arviz plot_trace "
        "plot_clusters plot_fit plot_calibration plot_residuals plot_predictive_check"
    )
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        ways = {
            "intervals": lambda fit: fit.predict_distribution().interval(),
            **{name: lambda fit, name=name: getattr(fit, name)() for name in names.split()},
            "best partition": lambda fit: fit.partition("vi"),
            "plot_effect": lambda fit: fit.plot_effect("x1"),
            "save": lambda fit: fit.save(Path(folder, "model")),
        }
        pyplot.close(pyplot.subplots()[0])
        for name, model in models.items():
            fitting, fit = cpu(partial(model.fit, seed=1, n_jobs=1))
            found = {"fit, seconds": (fitting, np.nan)}
            for way, read in ways.items():
                seconds, megabytes = added_megabytes(partial(read, type(fit)(fit._fit)))
                found[way] = seconds / fitting, megabytes
                pyplot.close("all")
            columns[name] = pd.DataFrame(found, ["ratio", "MB"]).T
    return pd.concat(columns, axis=1)


_LARGE_FIT = """
import re, runpy, sys, time, mdplm
workload, model, n, jobs = sys.argv[1:]
train, test, best = runpy.run_path(workload)["five_regimes"](int(n), 8, 0)
wall, cpu = time.perf_counter(), time.process_time()
fit = getattr(mdplm, model).from_formula("y ~ .", train).fit(seed=1, n_jobs=int(jobs))
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
error = ((fit.predict(test) - test.y) ** 2).mean() ** 0.5 / best
# Unlike getrusage, this does not inherit the peak of the parent process.
peak = int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
print(wall, cpu, peak / 2**20, error)
"""


def growing(inputs: Inputs, model: str, n_jobs: int) -> pd.DataFrame:
    rows = {}
    for n in (10_000, 100_000, 1_000_000):
        arguments = map(str, (inputs.folder / "workload.py", model, n, n_jobs))
        output = subprocess.check_output([sys.executable, "-c", _LARGE_FIT, *arguments])
        rows[n] = list(map(float, output.split()))
    table = pd.DataFrame(rows, ["wall s", "CPU s", "peak GB", "RMSE / true"]).T
    return table.assign(growth=table["CPU s"] / table["CPU s"].shift())


def scaling(inputs: Inputs) -> pd.DataFrame:
    """a default DPLM on one core, in a new process whose peak memory includes the data"""
    return growing(inputs, "DPLM", 1)


def million(inputs: Inputs) -> pd.DataFrame:
    """the same for a default MDPLM on two cores"""
    return growing(inputs, "MDPLM", 2)


def cores(inputs: Inputs) -> pd.DataFrame:
    """wall time on one core over that on two, for default fits of 700 rows"""
    rows, concrete = {}, next(uci(inputs, ("concrete",)))[1]
    tables = {"workload": inputs.five_regimes(700, 8, 0)[0], "concrete": concrete[:700]}
    for model in (mdplm.DPLM, mdplm.MDPLM):
        for name, table in tables.items():
            built = model.from_formula("y ~ .", table)
            one, two = (timed(partial(built.fit, seed=1, n_jobs=jobs), 3)[0] for jobs in (1, 2))
            rows[model.__name__, name] = {"seconds on two": two, "one core / two": one / two}
    return pd.DataFrame(rows).T


def cluster(inputs: Inputs) -> pd.DataFrame:
    """wall time on one core over that on a Dask cluster of two local worker processes"""
    from distributed import Client, LocalCluster

    train, test, _ = inputs.five_regimes(30_000, 8, 0)
    workers = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    rows = {}
    with workers, Client(workers) as client:
        client.run(exec, "import mdplm")
        for model in (mdplm.DPLM, mdplm.MDPLM):
            built = model.from_formula("y ~ .", train)
            alone, own = timed(partial(built.fit, seed=1, n_jobs=1))
            with joblib.parallel_config(backend="dask"):
                spread, sent = timed(partial(built.fit, seed=1))
            is_same = np.array_equal(own.mean_draws(test[:50]), sent.mean_draws(test[:50]))
            rows[model.__name__] = {"seconds": spread, "speed-up": alone / spread, "same": is_same}
    return pd.DataFrame(rows).T


def every_family(n: int) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each case's name, family and table. A column ``side`` censors, and ``g`` groups."""
    for family in ("gaussian", "gamma", "poisson", "negative_binomial", *NEW):
        yield family, family, simulate(family, n, 7)[0]
    table, rng = simulate("gaussian", n, 7)[0], np.random.default_rng(7)
    scores = np.outer(table.y, [0, 1, -1]) + rng.gumbel(size=(n, 3))
    yield "binomial", "binomial", table.assign(y=(table.y > 0).astype(int))
    yield "multinomial", "multinomial", table.assign(y=scores.argmax(axis=1))
    yield "von_mises", "von_mises", table.assign(y=rng.vonmises(table.a / 2, 6))
    yield "censored", "lognormal", simulate("lognormal", n, 7, is_censored=True)[0]
    group = np.arange(n) // 10
    yield "groups", "gaussian", table.assign(g=group, y=table.y + rng.normal(size=n)[group])


def in_r(inputs: Inputs, cases: list[tuple[str, str, pd.DataFrame]]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [inputs.rscript, Path(__file__).with_name("interfaces.R")]
        for name, family, table in cases:
            table.to_csv(path := Path(folder, name), index=False)
            command += [family, path]
        return list(np.loadtxt(io.BytesIO(subprocess.check_output(command))))


def in_python(family: str, table: pd.DataFrame) -> dict[str, float]:
    x, y, one_core = table[list("abcd")].to_numpy(), table.y.to_numpy(), {"n_jobs": 1}
    named = {role: c for role, c in (("censored", "side"), ("groups", "g")) if c in table}
    given = {role: table[column].to_numpy() for role, column in named.items()}
    has_classes = family in ("binomial", "multinomial", "ordinal")
    estimator = (DPGLMClassifier if has_classes else DPGLMRegressor)(family=family, random_state=1)
    by_formula = partial(mdplm.DPGLM.from_formula, "y ~ a + b + c + d", table, **named)
    ways = {
        "formula": lambda: by_formula(family=family).fit(seed=1, **one_core).predict(table),
        "arrays": lambda: (
            mdplm.DPGLM(y, x, family=family, **given).fit(seed=1, **one_core).predict()
        ),
        "scikit-learn": lambda: estimator.set_params(**one_core).fit(x, y, **given).predict(x),
    }
    return {name: cpu(way)[0] for name, way in ways.items()}


def interfaces(inputs: Inputs) -> pd.DataFrame:
    """CPU seconds on one core to fit a default DPGLM and predict its rows; R needs our package"""
    columns = {}
    in_python(*next(every_family(50))[1:])  # loads the libraries
    for n in (150, 6000):
        cases = list(every_family(n))
        found = pd.DataFrame({name: in_python(*case) for name, *case in cases}).T
        columns[f"{n} rows"] = found.assign(R=in_r(inputs, cases))
    return pd.concat(columns, axis=1)


if __name__ == "__main__":
    studies = [sampler, layer, reading, scaling, interfaces]
    run_studies(__doc__, [*studies, boosting, bart, million, cores, cluster])
