"""The package's warnings and exceptions, and checks of scalar arguments."""

import importlib
import math
import numbers
import os
import sys
import warnings
from collections.abc import Collection
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


class ConvergenceWarning(UserWarning):
    """The chains disagree enough to make the results unreliable."""


class PopulationWarning(ConvergenceWarning):
    """The chains disagree on the populations, though not on the predictions."""


class UnknownLevelWarning(UserWarning):
    """New data hold a level that the training data did not."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a fit. ``results`` holds the draws so far, or None during warm-up."""

    def __init__(self, results: object = None) -> None:
        super().__init__(
            "stopped before any draw was kept"
            if results is None
            else "the draws so far are in this exception's .results and in model.partial_results"
        )
        self.results = results


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the caller's own line, however deep in the package we are."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def whole_number(name: str, value: object, lowest: int, highest: float = math.inf) -> int:
    """``value`` as an int. Whole floats pass, since R writes integers that way."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value % 1 != 0 or not lowest <= value <= highest:  # type: ignore[operator]
        span = f"of at least {lowest}" if highest == math.inf else f"from {lowest} to {highest}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)  # type: ignore[call-overload]


def interval_tails(level: float) -> list[float]:
    """The probabilities at the two ends of a central interval."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.9, not {level!r}")
    return [(1 - level) / 2, (1 + level) / 2]


def one_of(name: str, value: T, choices: Collection[str | None]) -> T:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def optional_import(module: str, who_needs: str, package: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f"{who_needs} {package}: pip install {package}") from error
