"""What a comparison asks of any model, and what it gets back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from mdplm.comparison.problem import Sample


@dataclass
class Prediction:
    """Predictions for test rows. ``mean`` is as ``predict`` gives it, and None means undefined."""

    mean: np.ndarray
    logpdf: np.ndarray | None = None
    interval: tuple[np.ndarray, np.ndarray] | None = None


@dataclass(kw_only=True)
class Fitted(ABC):
    """A model fitted to one fold."""

    aic: float = np.nan
    converged: bool = True
    notes: list[str] = field(default_factory=list)

    @abstractmethod
    def predictions(self, test: Sample, level: float) -> list[Prediction]:
        """One for each of the method's ``suffixes``."""


class Method(ABC):
    """A model with its settings, ready for any fold."""

    #: One fit may give several rows of the comparison. These extend the model's label.
    suffixes: tuple[str, ...] = ("",)

    @abstractmethod
    def check(self, data: Sample, test: Sample | None) -> None:
        """Raise for bad input or missing software, before anything is fitted."""

    @abstractmethod
    def fit(self, train: Sample, seed: int) -> Fitted: ...
