"""A prediction beside what was observed, and the scores of any of its rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mdplm.comparison.method import Prediction
from mdplm.comparison.problem import Problem, Sample
from mdplm.data.response import Response, censoring_labels
from mdplm.layers.scores import error_measures

# One confident mistake would otherwise make a classifier's log score infinite.
_LEAST_PROBABILITY = 1e-15


def metrics_of(problem: Problem) -> list[str]:
    if "censored" in problem.roles:  # errors are unknown, and those of the exact rows are biased
        return ["log_score"]
    if problem.has_classes:
        return ["error_rate", "Brier", "log_score"]
    return ["MSE", "MAE", "MARE", "log_score", "coverage"]


@dataclass
class Scored:
    """``table`` has a row for each test row. ``losses`` holds what the scores average."""

    table: pd.DataFrame
    losses: dict[str, np.ndarray]

    def scores(self, rows: np.ndarray | slice = slice(None)) -> dict[str, float]:
        losses = {name: values[rows] for name, values in self.losses.items()}
        errors = (
            error_measures(losses.pop("error"), losses.pop("observed")) if "error" in losses else {}
        )
        return errors | {name: float(np.mean(values)) for name, values in losses.items()}


def _score_classes(problem: Problem, response: Response, mean: np.ndarray) -> Scored:
    is_binary = mean.ndim == 1
    # A linear model's prediction may lie outside [0, 1].
    shares = np.clip(np.column_stack([1 - mean, mean]) if is_binary else mean, 0, 1)
    observed, predicted = response.y.astype(int), shares.argmax(axis=1)
    sides = np.sign(np.arange(shares.shape[1]) - observed[:, None])
    is_observed = sides == 0
    if response.censored is not None:
        is_observed |= sides == response.censored[:, None]
    log_score = np.log(np.maximum(np.sum(shares * is_observed, axis=1), _LEAST_PROBABILITY))
    classes = pd.Index(problem.classes)
    table = {
        "observed": pd.Categorical.from_codes(observed, classes),
        "predicted": pd.Categorical.from_codes(predicted, classes),
        **{f"P({label})": share for label, share in zip(classes, shares.T, strict=True)},
        "log_score": log_score,
    }
    losses = {
        "error_rate": predicted != observed,
        "Brier": np.sum((shares - is_observed) ** 2, axis=1) / (2 if is_binary else 1),
        "log_score": log_score,
    }
    return Scored(pd.DataFrame(table), losses)


def _score_numbers(problem: Problem, y: np.ndarray, prediction: Prediction) -> Scored:
    family, undefined = problem.family, np.full(len(y), np.nan)
    observed = family.decode(y)
    errors = family.difference(observed, prediction.mean)
    lower, upper = prediction.interval or (undefined, undefined)
    # An angle's interval lies around its mean, and is not wrapped.
    near = prediction.mean + errors if family.name == "von_mises" else observed
    log_score = undefined if prediction.logpdf is None else prediction.logpdf
    table = {"observed": observed, "predicted": prediction.mean, "lower": lower, "upper": upper}
    losses = {
        "error": errors,
        "observed": observed,
        "log_score": log_score,
        "coverage": np.where(np.isnan(lower), np.nan, (lower <= near) & (near <= upper)),
    }
    return Scored(pd.DataFrame(table | {"log_score": log_score}), losses)


def score(problem: Problem, test: Sample, prediction: Prediction) -> Scored:
    if not np.isfinite(prediction.mean).all():
        raise ValueError("some predictions are not finite")
    if problem.has_classes:
        scored = _score_classes(problem, test.rows.response, prediction.mean)
    else:
        scored = _score_numbers(problem, test.rows.response.y, prediction)
    if (sides := test.rows.response.censored) is not None:
        scored.table.insert(1, "censored", censoring_labels(sides))
        scored.losses = {name: scored.losses[name] for name in metrics_of(problem)}
    scored.table.insert(0, "row", test.table.index.to_flat_index())
    return scored
