"""One model on one fold, whether or not it works."""

import time
import warnings
from dataclasses import dataclass

import numpy as np

from mdplm.comparison.method import Method
from mdplm.comparison.problem import Problem, Sample
from mdplm.comparison.scores import Scored, score

# statsmodels, scikit-learn and this package each have a class of the first name.
_SIGNS_OF_NO_CONVERGENCE = ("ConvergenceWarning", "PerfectSeparationWarning")


@dataclass
class Evaluation:
    """``status`` is "ok", "not converged" or "failed". A failed evaluation has no scores."""

    status: str
    message: str
    scored: Scored | None = None
    aic: float = np.nan
    fit_time: float = np.nan


def evaluate(
    method: Method, problem: Problem, train: Sample, test: Sample, level: float, seed: int
) -> list[Evaluation]:
    """One for each of the method's suffixes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", UserWarning)
        try:
            start = time.perf_counter()
            fitted = method.fit(train, seed)
            seconds = time.perf_counter() - start
            scored = [
                score(problem, test, prediction) for prediction in fitted.predictions(test, level)
            ]
        except Exception as error:  # other libraries fail in their own ways
            return [Evaluation("failed", str(error) or type(error).__name__)] * len(method.suffixes)
    is_doubted = any(warning.category.__name__ in _SIGNS_OF_NO_CONVERGENCE for warning in caught)
    status = "ok" if fitted.converged and not is_doubted else "not converged"
    notes = dict.fromkeys([*fitted.notes, *(str(warning.message) for warning in caught)])
    return [Evaluation(status, "; ".join(notes), item, fitted.aic, seconds) for item in scored]
