"""R-hat, effective sample size, and whether the chains' predictions can be trusted.

The statistics are those of Vehtari et al. (2021), as in ArviZ. They are computed here because every
fit needs them, and importing ArviZ takes longer than most fits.
"""

import numpy as np
import pandas as pd
from scipy import special

from mdplm.data.rows import spaced
from mdplm.layers.fit import Fit

_PROBED_ROWS, _REPORTED_ROWS = 48, 3
# At this Monte Carlo error, relative to the predictive sd, the squared error grows by about 16%.
_UNRELIABLE = 0.4
# A drift in log likelihood, for each row, that matters
_DRIFT = 0.25


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    ranks = pd.Series(draws.ravel()).rank().to_numpy().reshape(draws.shape)
    return special.ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))


def _pooled_variance(draws: np.ndarray) -> tuple[float, float]:
    within = draws.var(axis=1, ddof=1).mean()
    return within, within * (1 - 1 / draws.shape[1]) + draws.mean(axis=1).var(ddof=1)


def r_hat(draws: np.ndarray) -> float:
    """Rank-normalized and split. NaN if there are under four draws a chain."""
    if draws.shape[1] < 4:
        return np.nan
    halves = _halves(draws)
    ratios = [1.0] if np.ptp(halves) == 0 else []
    for values in (halves, np.abs(halves - np.median(halves))):
        if np.ptp(values) > 0:
            within, pooled = _pooled_variance(_normal_scores(values))
            ratios.append(np.sqrt(pooled / within) if within > 1e-20 else np.inf)
    return float(max(ratios))


def effective_size(draws: np.ndarray) -> float:
    """The bulk effective sample size, by Geyer's initial monotone sequence."""
    if draws.shape[1] < 4:
        return np.nan
    if np.ptp(_halves(draws)) == 0:
        return float(draws.size)
    scores = _normal_scores(_halves(draws))
    length = scores.shape[1]
    spectrum = np.abs(np.fft.rfft(scores - scores.mean(axis=1, keepdims=True), 2 * length)) ** 2
    covariance = np.fft.irfft(spectrum.mean(axis=0))[:length] / length
    within, pooled = _pooled_variance(scores)
    correlation = np.r_[1, 1 - (within - covariance[1:]) / pooled]
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.maximum(np.minimum.accumulate(pairs), 0).sum() - 1
    return float(scores.size / max(time, 1 / np.log10(scores.size)))


def table(traces: dict[str, np.ndarray]) -> pd.DataFrame:
    rows = [[x.mean(), x.std(), r_hat(x), effective_size(x)] for x in traces.values()]
    return pd.DataFrame(rows, index=list(traces), columns=["mean", "sd", "r_hat", "ess"])


def probe(fit: Fit) -> tuple[dict[str, np.ndarray], float]:
    """Traces of the prediction at a few rows, and the relative Monte Carlo error of predictions.

    They vary as the draws of the layer in focus do, around the prediction of all the layers.
    """
    stack, positions = fit.stack, spaced(len(fit.kept_training().rows), _PROBED_ROWS)
    rows, last = fit.kept_training().rows.take(positions), fit.layer
    shape = last.draws.n_clusters.shape
    if last.layout.outcome is None:
        name = "log_density"
        values = last.predictor(rows.ungrouped()).log_density(True).reshape(len(rows), -1).T
        deviations = (values - values.mean(axis=0)) / np.sqrt(max(len(last.layout.features), 1))
    else:
        name, family = "prediction", stack.family
        means = last.mean_draws(stack.through(fit.focus).predict(rows).seen)
        values, own, centre = (
            family.report(each, rows.response.trials)
            for each in (means, means.mean(axis=0), stack.mean(rows))
        )
        deviations = family.difference(values, own)
        values = centre + deviations
        residuals = family.difference(family.observed(rows.response), centre)
        unit = max(
            np.abs(residuals).max(), np.ptp(values), np.spacing(np.abs(centre).max()), 1e-300
        )
        deviations, predictive = deviations / unit, np.mean((residuals / unit) ** 2)
        # Errors that are tiny beside the spread of the predictions matter to nobody.
        predictive += np.mean(deviations**2) + np.mean((centre / unit).var(axis=0)) / 400
        deviations /= max(np.sqrt(predictive), 1e-6)
    parts = deviations.reshape(*shape, -1)
    if shape[0] == 1:  # quarters of the chain stand in for chains
        parts = parts[0, : shape[1] // 4 * 4].reshape(4, shape[1] // 4, parts.shape[2])
    error = (
        np.sqrt(parts.mean(axis=1).var(axis=0, ddof=1).mean() / len(parts))
        if parts.size
        else np.nan
    )
    values = values.reshape(*shape, len(rows), -1)[..., -1]
    reported = spaced(len(rows), _REPORTED_ROWS)
    return {f"{name}[{positions[i]}]": values[..., i].copy() for i in reported}, float(error)


def _is_drifting(fit: Fit) -> bool:
    """Whether the log likelihood moves, on average over the chains, by more than its noise."""
    trace = fit.layer.draws.log_likelihood
    quarter = trace.shape[1] // 4
    if quarter == 0:
        return False
    drift = abs(np.mean(trace[:, -quarter:] - trace[:, :quarter]))
    noise = np.sqrt(np.mean(trace[:, -2 * quarter :].var(axis=1, ddof=1)) / len(trace))
    return bool(drift > max(4 * noise, _DRIFT * fit.n_rows))


def trouble(fit: Fit) -> str | None:
    """Chains on different partitions are a problem only if they predict differently."""
    warmup = max(4 * fit.schedule.warmup, 250)
    if np.isnan(fit.relative_error):
        return "there are too few draws to tell whether the chains agree. Try chains=8, draws=100"
    if _is_drifting(fit):
        return f"the chains had not settled: the likelihood was still moving. Try warmup={warmup}"
    if fit.relative_error > _UNRELIABLE:
        chains = int(np.ceil(fit.schedule.chains * (2 * fit.relative_error / _UNRELIABLE) ** 2))
        return (
            "the chains disagree: the Monte Carlo error of a prediction is "
            f"{fit.relative_error:.0%} of its predictive sd. Try chains={chains}, warmup={warmup}"
        )
    return None
