"""The response of some rows, and what reading one asks of whoever models it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from mdplm.data.labels import Label, match_levels

_SIDES: dict[Label, int] = {False: 0, True: 1, "none": 0, "right": 1, "left": -1}


@dataclass(frozen=True)
class Response:
    """``y`` holds numbers, class numbers or radians, and zeros where it is unknown.

    ``offset`` has a column for each linear predictor, and includes the log of any exposure.
    ``censored`` is 1 where the response is at least y, -1 where it is at most y, and else 0.
    """

    y: np.ndarray
    trials: np.ndarray
    offset: np.ndarray
    censored: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, index: np.ndarray | slice) -> "Response":
        return Response(**{k: v[index] for k, v in vars(self).items() if v is not None})

    @classmethod
    def blank(cls, n_rows: int, n_predictors: int) -> "Response":
        return cls(np.zeros(n_rows), np.ones(n_rows), np.zeros((n_rows, n_predictors)))


def read_censoring(values: pd.Series, name: str) -> np.ndarray:
    """As ``Response.censored``."""
    codes, unknown = match_levels(values, list(_SIDES))
    if unknown or np.isnan(codes).any():
        raise ValueError(
            f"censored ({name!r}) has {repr(unknown[0]) if unknown else 'missing values'}. It "
            "takes True or 'right' where the response is at least y, 'left' where it is at most y, "
            "and False or 'none' where it is exact"
        )
    return np.array(list(_SIDES.values()))[codes.astype(int)]


def censoring_labels(sides: np.ndarray) -> np.ndarray:
    return np.array(["none", "right", "left"])[sides.astype(int)]


class ResponseCoding(Protocol):
    """How a response column becomes numbers, and which of those are allowed."""

    @property
    def name(self) -> str: ...

    @property
    def n_predictors(self) -> int: ...

    @property
    def has_zero_part(self) -> bool: ...

    def encode(self, values: pd.Series) -> np.ndarray: ...

    def check(self, y: np.ndarray, trials: np.ndarray) -> None: ...
