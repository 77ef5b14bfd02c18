"""A finished fit: all that a results object knows, and so all that a saved file holds."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from mdplm.data.rows import Rows
from mdplm.data.schema import Schema, Training
from mdplm.families import Family
from mdplm.layers.copies import originals
from mdplm.layers.search import SearchRecord
from mdplm.layers.stack import Prediction, Stack
from mdplm.mixture.fitted import Layer
from mdplm.mixture.sampling import Schedule
from mdplm.running import Runner


@dataclass(frozen=True)
class Fit:
    model: str
    schema: Schema[Family]
    stack: Stack
    schedule: Schedule
    n_rows: int
    n_dropped: int
    training: Training | None
    search: SearchRecord | None = None
    # The layer whose clusters are described
    focus: int = 0
    # Each is chains by draws: a prediction or log density at one of a few training rows
    probes: dict[str, np.ndarray] = field(default_factory=dict)
    # The Monte Carlo error of those, relative to the predictive standard deviation
    relative_error: float = np.nan
    # Prediction uses as many threads as the fit did.
    n_jobs: int | None = None

    @property
    def layer(self) -> Layer:
        return self.stack.layers[self.focus]

    def kept_training(self) -> Training:
        if self.training is None:
            raise ValueError(
                "this needs the training rows, but the model was saved with keep_data=False"
            )
        return self.training

    def left_out(self, positions: np.ndarray) -> Prediction:
        """For some training rows, with the direction leaving each out, as in the fit."""
        rows = self.kept_training().rows.take(positions)
        prediction = self.stack.start(rows)
        for stage in self.stack.stages[1:]:
            seen = stage.training and stage.training.take(self._places_above[positions])
            prediction = prediction.above(stage, seen)
        return prediction

    @cached_property
    def _places_above(self) -> np.ndarray:
        """Each training row's place among those of the later layers, which may hold no copies."""
        rows, later = self.kept_training().rows, self.stack.stages[-1].training
        if later is None or len(later) == len(rows):
            return np.arange(len(rows))
        return np.unique(originals(rows), return_inverse=True)[1]

    def by_pieces(
        self, function: Callable[[Rows], np.ndarray], rows: Rows, size: int = 8192, axis: int = 0
    ) -> np.ndarray:
        """Bounds the memory that a prediction takes, and spreads it over the cores."""
        size = min(size, max(256, -(-len(rows) // (os.cpu_count() or 1))))
        jobs = (partial(function, piece) for piece in rows.pieces(size))
        return np.concatenate(Runner(self.n_jobs).map(jobs, in_process=True), axis=axis)

    def with_values(self, rows: Rows, variable: int, values: np.ndarray | float) -> Rows:
        """The rows with one variable set, and the columns derived from it recomputed."""
        x = np.array(rows.x)
        x[:, variable] = values
        return self.schema.with_variables(rows, x)
