"""The choices that Lee's Procedure 1 leaves open. published.py and default.py each make them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from mdplm.data.rows import Rows
from mdplm.errors import whole_number
from mdplm.layers.folds import FEWEST_UNITS, Split
from mdplm.layers.growth import GrowingStack, Overfit
from mdplm.layers.stack import Step
from mdplm.mixture.fitted import Layer
from mdplm.running import Runner

RATES = tuple(round(0.01 * step, 2) for step in range(1, 11))
Folds = list[GrowingStack]


@dataclass(frozen=True)
class Procedure(ABC):
    """``layers`` fixes the layer of prediction. ``cv`` is the user's splits or number of folds."""

    layers: int | None = None
    max_layers: int = 0
    rates: Sequence[float] = RATES
    cv: list[Split] | int | None = None

    name: ClassVar[str]
    usual_max_layers: ClassVar[int]

    @classmethod
    def checked(
        cls,
        rows: Rows,
        layers: int | None,
        max_layers: int | None,
        noise_rates: Sequence[float] | None,
        cv: list[Split] | int | None,
    ) -> Self:
        """From the user's arguments."""
        rates = np.unique(np.asarray(RATES if noise_rates is None else noise_rates, dtype=float))
        if not (rates.size and (rates > 0).all() and (rates <= 1).all()):
            raise ValueError(f"noise_rates must be numbers in (0, 1], not {noise_rates!r}")
        cap = 100 if max_layers is None else whole_number("max_layers", max_layers, 0, 100)
        layers = None if layers is None else whole_number("layers", layers, 0, cap)
        units = len(rows) if rows.group is None else len(np.unique(rows.group))
        if isinstance(cv, int) and cv > units:
            raise ValueError(f"cv asks for {cv} folds, but there are only {units} rows or groups")
        if layers and units < FEWEST_UNITS:
            raise ValueError(f"layers={layers} needs at least {FEWEST_UNITS} rows or groups")
        return cls(layers, cls.usual_max_layers if max_layers is None else cap, rates.tolist(), cv)

    @abstractmethod
    def splits(self, layer: Layer, rows: Rows, rng: np.random.Generator) -> list[Split]: ...

    @staticmethod
    def carried_up(rows: Rows) -> np.ndarray:
        """Marks the training rows that layers above 0 are fitted to."""
        return np.ones(len(rows), dtype=bool)

    @property
    def may_cover(self) -> bool:
        """Whether a later layer may refit what layer 0 does, so that a short run of it serves."""
        return False

    @abstractmethod
    def overfit(self, stack: GrowingStack, runner: Runner, step: Step | None = None) -> Overfit:
        """The overfit direction from the stack's last layer. Only the final fit knows its step."""

    @abstractmethod
    def steps(self, folds: Folds, overfits: list[Overfit]) -> tuple[list[Step], list[float] | None]:
        """The steps worth fitting a layer for, and each rate's score if that is known already."""

    def shares(self, folds: Folds) -> Sequence[float]:
        """The shares of the prediction that the folds' last layer may take."""
        return (1.0,)

    def stretch(self, folds: Folds, coverages: list[np.ndarray]) -> float:
        """What multiplies the noise of the folds' last layer."""
        return 1.0

    @abstractmethod
    def cost(self, folds: Folds) -> float:
        """What a layer's step and share are chosen to lower."""

    def is_better(self, candidate: Folds, current: Folds) -> bool:
        return self.cost(candidate) < self.cost(current)
