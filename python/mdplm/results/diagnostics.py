"""Whether the chains agree on the predictions, and on the populations."""

import numpy as np
import pandas as pd

from mdplm.data.rows import spaced
from mdplm.layers.fit import Fit
from mdplm.mixture.convergence import LEAST_SAMPLE_SIZE, MOST_R_HAT, effective_size, r_hat

_PROBED_ROWS, _REPORTED_ROWS = 48, 3
# At this Monte Carlo error, relative to the predictive sd, the squared error grows by about 16%.
_UNRELIABLE = 0.4
# A drift in log likelihood, for each row, that matters
_DRIFT = 0.25


def table(traces: dict[str, np.ndarray]) -> pd.DataFrame:
    x = np.stack(list(traces.values()))
    sizes = np.maximum(np.abs(x).max(axis=(1, 2)), 1e-300)  # squares could overflow
    x = x / sizes[:, None, None]
    columns = {"mean": sizes * x.mean(axis=(1, 2)), "sd": sizes * x.std(axis=(1, 2))}
    return pd.DataFrame(columns | {"r_hat": r_hat(x), "ess": effective_size(x)}, list(traces))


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
    error *= stack.part_of(fit.focus)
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
    return bool(drift > 4 * noise and drift * fit.stack.part_of(fit.focus) > _DRIFT * fit.n_rows)


def parameter_rows(diagnostics: pd.DataFrame) -> pd.DataFrame:
    return diagnostics.filter(regex=r"^(weight\[|coefficient\[|noise\[|sd\(|cor\()", axis=0)


def _checked_rows(diagnostics: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(
        [diagnostics.loc[["log_likelihood", "n_clusters"]], parameter_rows(diagnostics)]
    )


def has_populations(fit: Fit, diagnostics: pd.DataFrame) -> bool:
    """Whether the model has them, and its chains agree on them."""
    return (
        fit.layer.layout.has_populations and _checked_rows(diagnostics)["r_hat"].max() < MOST_R_HAT
    )


def unsettled_populations(fit: Fit, diagnostics: pd.DataFrame) -> str | None:
    if not fit.layer.layout.has_populations:
        return None
    checked, longer = _checked_rows(diagnostics), f"thin={4 * fit.schedule.thin}"
    if not has_populations(fit, diagnostics):
        return (
            f"the chains do not agree on the populations (R-hat is over {MOST_R_HAT}), so do not "
            "read the clusters as populations. If they are lines that trace a curve, predictions "
            "still hold; for populations, add the curve's terms to the formula. "
            f"Otherwise try {longer}, or give n_components="
        )
    if (fewest := checked["ess"].min()) <= LEAST_SAMPLE_SIZE:
        return (
            f"{checked['ess'].idxmin()} has only {fewest:.0f} effective draws, so the ends of "
            f"intervals may be rough. Try {longer}"
        )
    return None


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
