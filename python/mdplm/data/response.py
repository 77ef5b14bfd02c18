"""The response of some rows, and what reading one asks of whoever models it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Response:
    """``y`` holds numbers, class numbers or radians, and zeros where it is unknown.

    ``offset`` has a column for each linear predictor, and includes the log of any exposure.
    """

    y: np.ndarray
    trials: np.ndarray
    offset: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def take(self, index: np.ndarray | slice) -> "Response":
        return Response(**{k: v[index] for k, v in vars(self).items() if v is not None})

    @classmethod
    def blank(cls, n_rows: int, n_predictors: int) -> "Response":
        return cls(np.zeros(n_rows), np.ones(n_rows), np.zeros((n_rows, n_predictors)))


class ResponseCoding(Protocol):
    """How a response column becomes numbers, and which of those are allowed."""

    @property
    def name(self) -> str: ...

    @property
    def n_predictors(self) -> int: ...

    def encode(self, values: pd.Series) -> np.ndarray: ...

    def check(self, y: np.ndarray, trials: np.ndarray) -> None: ...
