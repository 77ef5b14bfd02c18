"""Peers at their defaults, each giving a predictive distribution for the test rows.

A peer that predicts only a mean gets normal (for counts, negative binomial) errors, sized on
out-of-fold predictions. The Gaussian process learns a scale for each column. The GLM's penalty is
chosen by cross-validation. CatBoost reads labels and missing cells itself, and its errors are sized
on one fifth of the rows. The others get indicators, and a median in each gap.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, optimize, special, stats
from scipy.spatial.distance import cdist
from sklearn import ensemble, gaussian_process
from sklearn.gaussian_process import kernels
from sklearn.linear_model import ElasticNetCV, LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV, cross_val_predict

from tasks import Task

PEERS = ("catboost", "bart", "boosting", "forest", "gaussian_process", "ngboost", "glm")
# CRPS is twice the mean pinball loss over these; the 90% interval uses two of them.
LEVELS = np.arange(1, 20) / 20


@dataclass
class Forecast:
    mean: np.ndarray  # for classes, probabilities
    logpdf: np.ndarray
    quantiles: np.ndarray | None = None  # levels by rows


def _design(task: Task, train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    table = pd.concat([train, test]).drop(columns=task.response)
    for name, (_, period) in task.kinds.items():
        angle = 2 * np.pi * table.pop(name) / period
        table = table.assign(sine=np.sin(angle), cosine=np.cos(angle))
    gaps = table.isna().add_suffix(" missing")
    table = pd.get_dummies(table).astype(float)
    x = np.hstack([table.fillna(table[: len(train)].median()), gaps])
    x = x[:, x[: len(train)].std(axis=0) > 0]
    x = (x - x[: len(train)].mean(axis=0)) / x[: len(train)].std(axis=0)
    return x[: len(train)], x[len(train) :]


def _from_scipy(mean: np.ndarray, distribution: object, y: np.ndarray) -> Forecast:
    logpdf = getattr(distribution, "logpmf", None) or distribution.logpdf
    return Forecast(mean, logpdf(y), distribution.ppf(LEVELS[:, None]))


def _around_mean(
    task: Task, mean: np.ndarray, checked: np.ndarray, y: np.ndarray, y_test: np.ndarray
) -> Forecast:
    if task.kind != "count":
        return _from_scipy(mean, stats.norm(mean, np.sqrt(np.mean((y - checked) ** 2))), y_test)

    def counts(mean: np.ndarray, log_size: float) -> object:
        size = np.exp(log_size)
        return stats.nbinom(size, size / (size + np.maximum(mean, 0.05 * y.mean())))

    best = optimize.minimize_scalar(lambda s: -counts(checked, s).logpmf(y).sum(), bounds=(-5, 10))
    return _from_scipy(mean, counts(mean, best.x), y_test)


def bart(x: np.ndarray, y: np.ndarray, x_test: np.ndarray, is_binary: bool = False) -> object:
    from stochtree import BARTModel, OutcomeModel

    model, probit = BARTModel(), OutcomeModel(outcome="binary", link="probit")
    options = {"outcome_model": probit, "sample_sigma2_global": False} if is_binary else {}
    model.sample(
        x, y, X_test=x_test, general_params={"random_seed": 1, "num_threads": 1, **options}
    )
    return model


def _column_scales(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float, float]:
    """A Matern 5/2 kernel's length scales, variance and noise, by marginal likelihood.

    scikit-learn's own search holds a matrix for each column, which many columns do not allow.
    """
    y = ((y - y.mean(axis=0)) / y.std(axis=0)).reshape(len(x), -1)

    def misfit(logs: np.ndarray) -> tuple[float, np.ndarray]:
        z, (variance, noise) = x / np.exp(logs[:-2]), np.exp(logs[-2:])
        r = np.sqrt(5) * cdist(z, z)
        decay = variance * np.exp(-r)
        signal = (1 + r + r**2 / 3) * decay
        lower = linalg.cholesky(signal + noise * np.eye(len(x)), lower=True)
        heights, inverse = linalg.cho_solve((lower, True), y), linalg.lapack.dpotri(lower, 1)[0]
        w = y.shape[1] * (inverse + np.tril(inverse, -1).T) - heights @ heights.T
        pull = w * decay * (1 + r) * 5 / 3
        slopes = pull.sum(axis=0) @ z**2 - np.sum(z * (pull @ z), axis=0)
        value = np.sum(heights * y) / 2 + y.shape[1] * np.log(np.diag(lower)).sum()
        return value, np.r_[slopes, np.sum(w * signal) / 2, noise * np.trace(w) / 2]

    start = np.log(np.r_[np.full(x.shape[1], np.sqrt(x.shape[1])), 1, 0.3])
    limits = {"bounds": [(-11, 11)] * len(start), "options": {"maxfun": 40}}
    best = np.exp(optimize.minimize(misfit, start, jac=True, method="L-BFGS-B", **limits).x)
    return best[:-2], *best[-2:]


def _regress(
    peer: str, task: Task, x: np.ndarray, y: np.ndarray, x_test: np.ndarray, y_test: np.ndarray
) -> Forecast:
    is_count = task.kind == "count"
    if peer == "bart":
        model = bart(x, y, x_test)
        means, sds = model.y_hat_test, np.sqrt(model.global_var_samples)
        if is_count:
            return _around_mean(task, means.mean(axis=1), model.y_hat_train.mean(axis=1), y, y_test)
        logs = stats.norm.logpdf(y_test[:, None], means, sds)
        draws = np.random.default_rng(0).normal(means, sds, (20, *means.shape))
        logpdf = special.logsumexp(logs, axis=1) - np.log(len(sds))
        return Forecast(means.mean(axis=1), logpdf, np.quantile(draws, LEVELS, axis=(0, 2)))
    if peer == "boosting":
        model = ensemble.HistGradientBoostingRegressor(random_state=0)
        return _around_mean(
            task, model.fit(x, y).predict(x_test), cross_val_predict(model, x, y), y, y_test
        )
    if peer == "forest":
        model = ensemble.RandomForestRegressor(random_state=0, oob_score=True).fit(x, y)
        return _around_mean(task, model.predict(x_test), model.oob_prediction_, y, y_test)
    if peer == "gaussian_process":
        scales, variance, noise = _column_scales(x, y)
        kernel = variance * kernels.Matern(scales, nu=2.5) + kernels.WhiteKernel(noise)
        model = gaussian_process.GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True)
        model.fit(x, y)
        mean, sd = model.predict(x_test, return_std=True)
        if is_count:
            return _around_mean(task, mean, model.predict(x), y, y_test)
        return _from_scipy(mean, stats.norm(mean, sd), y_test)
    if peer == "ngboost":
        from ngboost import NGBRegressor, distns

        model = NGBRegressor(
            distns.Poisson if is_count else distns.Normal, verbose=False, random_state=0
        )
        fitted = model.fit(x, y.astype(int) if is_count else y).pred_dist(x_test).dist
        return _from_scipy(fitted.mean(), fitted, y_test)
    if is_count:
        grid = {"alpha": np.logspace(-3, 1, 5)}
        model = GridSearchCV(PoissonRegressor(max_iter=1000), grid).fit(x, y)
        return _around_mean(task, model.predict(x_test), model.predict(x), y, y_test)
    model = ElasticNetCV(l1_ratio=[0.1, 1], alphas=30).fit(x, y / y.std())
    # Only the size of these errors matters.
    checked = y + y.std() * np.sqrt(model.mse_path_.mean(axis=-1).min())
    return _around_mean(task, y.std() * model.predict(x_test), checked, y, y_test)


def _classify(peer: str, x: np.ndarray, y: np.ndarray, x_test: np.ndarray) -> np.ndarray:
    classes = y.max() + 1
    if peer == "bart":  # probit, and one class against the rest where there are several
        fits = [
            bart(x, (y == c) * 1.0, x_test, is_binary=True)
            for c in range(int(classes == 2), classes)
        ]
        shares = np.column_stack([special.ndtr(fit.y_hat_test).mean(axis=1) for fit in fits])
        return (
            np.column_stack([1 - shares, shares])
            if classes == 2
            else shares / shares.sum(1)[:, None]
        )
    if peer == "ngboost":
        from ngboost import NGBClassifier, distns

        model = NGBClassifier(distns.k_categorical(classes), verbose=False, random_state=0)
    elif peer == "gaussian_process":
        scales = _column_scales(x, np.eye(classes)[y][:, int(classes == 2) :])[0]
        kernel = 4.0 * kernels.Matern(scales, "fixed", nu=2.5)
        model = gaussian_process.GaussianProcessClassifier(kernel)
    else:
        model = {
            "boosting": ensemble.HistGradientBoostingClassifier(random_state=0),
            "forest": ensemble.RandomForestClassifier(random_state=0),
            "glm": GridSearchCV(
                LogisticRegression(max_iter=1000),
                {"C": np.logspace(-3, 2, 6)},
                scoring="neg_log_loss",
            ),
        }[peer]
    return model.fit(x, y).predict_proba(x_test)


def class_forecast(probabilities: np.ndarray, y_test: np.ndarray) -> Forecast:
    """A forest's probability of exactly zero costs a finite amount."""
    chosen = probabilities[np.arange(len(y_test)), y_test]
    return Forecast(probabilities, np.log(np.maximum(chosen, 1e-4)))


def responses(task: Task, part: pd.DataFrame) -> np.ndarray:
    if task.kind in ("continuous", "count"):
        return part[task.response].to_numpy(float)
    return np.searchsorted(np.unique(task.table[task.response]), part[task.response])


def _catboost(task: Task, train: pd.DataFrame, test: pd.DataFrame) -> Forecast:
    import catboost

    table = pd.concat([train, test]).drop(columns=task.response)
    labels = list(table.select_dtypes(exclude=["number", "bool"]))
    table[labels] = table[labels].fillna("missing")
    x, x_test = table[: len(train)], table[len(train) :]
    y, y_test = responses(task, train), responses(task, test)
    options = {"cat_features": labels, "thread_count": 1, "logging_level": "Silent"}
    options |= {"allow_writing_files": False}
    if task.kind in ("binary", "multiclass"):
        model = catboost.CatBoostClassifier(**options).fit(x, y)
        return class_forecast(model.predict_proba(x_test), y_test)
    model, held = catboost.CatBoostRegressor(**options), len(y) // 5
    checked = model.fit(x[held:], y[held:]).predict(x[:held])
    return _around_mean(task, model.fit(x, y).predict(x_test), checked, y[:held], y_test)


def forecast(peer: str, task: Task, train: pd.DataFrame, test: pd.DataFrame) -> Forecast:
    if peer == "catboost":
        return _catboost(task, train, test)
    x, x_test = _design(task, train, test)
    y, y_test = responses(task, train), responses(task, test)
    if task.kind in ("continuous", "count"):
        return _regress(peer, task, x, y, x_test, y_test)
    return class_forecast(_classify(peer, x, y, x_test), y_test)
