"""A plot as tables of coordinates, for any graphics system to draw."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Kind = Literal["points", "rings", "line", "dotted", "band", "ranges", "bars"]


@dataclass(frozen=True)
class Mark:
    """A band or ranges run from ``y`` to ``upper``, and a NaN breaks a line or a band.

    ``colour`` is a place in the palette, "grey" or "black". ``size`` is relative to the usual.
    """

    kind: Kind
    x: np.ndarray
    y: np.ndarray
    upper: np.ndarray
    colour: int | str
    opacity: float
    size: float
    label: str | None


@dataclass
class Chart:
    """``xticks`` and ``yticks`` map places to labels. A legend with a title stands outside."""

    xlabel: str
    ylabel: str
    marks: list[Mark] = field(default_factory=list)
    xticks: dict[float, str] = field(default_factory=dict)
    yticks: dict[float, str] = field(default_factory=dict)
    legend_title: str | None = None

    def add(
        self,
        kind: Kind,
        x: ArrayLike,
        y: ArrayLike,
        upper: ArrayLike = (),
        colour: int | str = 0,
        opacity: float = 1.0,
        size: float = 1.0,
        label: str | None = None,
    ) -> "Chart":
        x, y, upper = (np.array(values, dtype=float) for values in (x, y, upper))
        self.marks.append(Mark(kind, x, y, upper, colour, opacity, size, label))
        return self

    def guide(self, x: ArrayLike, y: ArrayLike, label: str | None = None) -> "Chart":
        return self.add("dotted", x, y, colour="grey", label=label)


def numbered(labels: Iterable[object]) -> dict[float, str]:
    """Ticks for levels, from zero."""
    return {float(place): str(label) for place, label in enumerate(labels)}
