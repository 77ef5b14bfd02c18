"""Lee's error measures."""

import numpy as np
from scipy import special

from mdplm.layers.growth import GrowingStack


def combined_mse(training: float, validation: float) -> float:
    """cMSE (Lee's 3.5.1): a mean of the two errors that leans towards the larger."""
    if min(training, validation) == 0:
        return max(training, validation)
    share = training / (training + validation)
    on_training, on_validation = special.entr(1 - share), special.entr(share)
    if on_training == 0 or on_validation == 0:
        return max(training, validation)
    return float(
        (on_training * training + on_validation * validation) / (on_training + on_validation)
    )


def error_measures(errors: np.ndarray, observed: np.ndarray) -> dict[str, float]:
    """MARE is Lee's: each error relative to the larger of the response and its prediction."""
    size = np.maximum(np.abs(observed), np.abs(observed - errors))
    relative = np.abs(errors) / np.where(size > 0, size, 1)
    with np.errstate(over="ignore"):
        return {
            "MSE": float(np.sum(errors**2) / len(errors)),
            "MAE": float(np.sum(np.abs(errors)) / len(errors)),
            "MARE": float(np.mean(relative)),
        }


def _errors(fold: GrowingStack) -> dict[str, float]:
    errors: dict[str, float] = {}
    for side, part in zip(("train", "valid"), fold.parts, strict=True):
        family, response = part.family, part.given.response
        residuals = family.residuals(response, part.population_mean())
        measures = error_measures(residuals, family.observed(response))
        errors |= {f"{side}_{name}": value for name, value in measures.items()}
    errors["cMSE"] = combined_mse(errors["train_MSE"], errors["valid_MSE"])
    return errors | {"valid_log_loss": -float(fold.validation.log_density().mean())}


def average_errors(folds: list[GrowingStack]) -> dict[str, float]:
    errors = list(map(_errors, folds))
    return {name: float(np.mean([each[name] for each in errors])) for name in errors[0]}
