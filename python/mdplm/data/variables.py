"""One column of a user's table: its kind, and its values as floats."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mdplm.errors import UnknownLevelWarning, one_of, warn

KINDS = ("continuous", "categorical", "count", "circular")
MOST_UNDECLARED_LEVELS = 100
MOST_LEVELS = 1000
_NUMBER_LIKE = re.compile(r"\s*[-+−$€£]?\s*[\d.,][\d.,'\s]*([eE][-+]?\d+)?\s*%?\s*")
_BLANK_WORDS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "?", "-", "."}
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TEMPORAL = {"datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period"}


@dataclass(frozen=True)
class Variable:
    """``name`` labels the variable in output; ``column`` is where the table holds it."""

    name: str
    column: str
    kind: str
    levels: list[Any] = field(default_factory=list)
    period: float = 2 * math.pi

    def read(self, values: pd.Series) -> np.ndarray:
        """Numbers, or the numbers of levels. Missing values and unknown levels are NaN."""
        if self.kind == "categorical":
            codes, unknown = match_levels(values, self.levels)
            if unknown:
                warn(self._unknown_message(unknown), UnknownLevelWarning)
            return codes
        numbers = read_numbers(values, self.column)
        if self.kind == "count":
            check_counts(numbers, f"the count column {self.column!r}")
        return numbers

    def decode(self, values: np.ndarray) -> np.ndarray:
        if self.kind != "categorical":
            return values
        codes = np.nan_to_num(values, nan=len(self.levels)).astype(int)
        return np.array([*self.levels, None], dtype=object)[codes]

    def _unknown_message(self, unknown: list[Any]) -> str:
        def squeezed(level: Any) -> str:
            return "".join(str(level).split()).casefold()

        known = {squeezed(level): level for level in self.levels}
        listed = [
            f"{level!r} (did you mean {known[squeezed(level)]!r}?)"
            if squeezed(level) in known
            else repr(level)
            for level in unknown[:10]
        ]
        more = f" and {len(unknown) - 10} more" if len(unknown) > 10 else ""
        return (
            f"column {self.column!r} has levels not seen in training, which are treated as "
            f"unknown: {', '.join(listed)}{more}"
        )


def _content(values: pd.Series) -> str:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "categorical"
    if values.dtype.kind in "iuf":
        return "floating"
    present = values.dropna()
    return "empty" if present.empty else str(pd.api.types.infer_dtype(present))


def read_numbers(values: pd.Series, name: str) -> np.ndarray:
    content = _content(values)
    if content == "categorical":
        return read_numbers(values.astype(object), name)
    if content not in _NUMERIC and content != "boolean":
        example = values.dropna().iloc[0]
        for value in values.dropna().iloc[:10_000]:
            if isinstance(value, str):
                example = value
                break
        raise TypeError(f"column {name!r} must hold real numbers, but has values like {example!r}")
    if values.dtype.kind not in "iuf":
        values = values.astype(object).where(values.notna(), np.nan)
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise ValueError(f"column {name!r} has infinite values")
    return numbers


def check_counts(numbers: np.ndarray, subject: str) -> None:
    wrong = numbers[(numbers < 0) | (numbers % 1 > 0) | (numbers > 2.0**53)]
    if wrong.size:
        raise ValueError(f"{subject} must hold whole numbers from 0 to 2**53, but has {wrong[0]:g}")


def plain(level: Any) -> Any:
    """A level that JSON can hold."""
    level = level.item() if isinstance(level, np.number | np.bool_ | np.str_) else level
    return level if isinstance(level, str | int | float) else str(level)


def _distinct(values: pd.Series, name: str) -> tuple[np.ndarray, list[Any]]:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        raise TypeError(f"column {name!r} must hold numbers or strings, not containers") from None
    return codes, [plain(level) for level in distinct]


def observed_levels(values: pd.Series, name: str) -> list[Any]:
    """In the categories' own order, or else sorted. Unused categories are left out."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return [plain(level) for level in values.cat.remove_unused_categories().cat.categories]
    return sorted(set(_distinct(values, name)[1]), key=lambda x: (isinstance(x, str), x))


def match_levels(values: pd.Series, levels: list[Any]) -> tuple[np.ndarray, list[Any]]:
    """Each value's place among ``levels`` (NaN if it has none), and the values that have none."""
    codes, distinct = _distinct(values, str(values.name))
    place = {level: number for number, level in enumerate(levels)}
    numbers = np.array([*(place.get(level, np.nan) for level in distinct), np.nan])
    return numbers[codes], [level for level in distinct if level not in place]


def _check_text_is_categorical(values: pd.Series, levels: list[Any], name: str) -> None:
    words = [str(level) for level in levels]
    filled = [word for word in words if word.strip().casefold() not in _BLANK_WORDS]
    numbers = [word for word in filled if _NUMBER_LIKE.fullmatch(word)]
    are_codes = len(words) <= 10 and len(filled) == len(words) and all(map(str.isdigit, numbers))
    if 2 * len(numbers) > len(filled) and not are_codes and _content(values) != "categorical":
        odd = next((word for word in words if not word.replace(".", "", 1).isdigit()), words[0])
        raise ValueError(
            f"column {name!r} holds numbers stored as text, such as {odd!r}. Convert it, for "
            f"example with pandas.to_numeric, or declare kinds={{{name!r}: 'categorical'}}"
        )
    is_identifier = len(levels) > 10 and len(levels) > 0.8 * values.count()
    if is_identifier or len(levels) > MOST_UNDECLARED_LEVELS:
        raise ValueError(
            f"column {name!r} has {len(levels)} distinct labels in {values.count()} rows. Omit "
            f"an identifier, pass it as groups=, or declare kinds={{{name!r}: 'categorical'}}"
        )


def _parse_kind(kind: Any, name: str) -> tuple[str, float]:
    argument = f"kinds[{name!r}]"
    if not isinstance(kind, tuple | list):
        return one_of(argument, kind, KINDS), 2 * math.pi
    if len(kind) != 2 or kind[0] != "circular" or not 0 < float(kind[1]) < math.inf:
        raise ValueError(f"{argument} must be a kind or ('circular', period), not {kind!r}")
    return "circular", float(kind[1])


def describe(values: pd.Series, column: str, declared: Any = None) -> Variable:
    """The variable in a training column. Its dtype decides the kind, unless one is declared."""
    content = _content(values)
    if content in _TEMPORAL and declared != "categorical":
        raise TypeError(
            f"column {column!r} holds dates or times. Convert it to numbers, such as days since "
            "the start, or leave it out"
        )
    if declared is not None:
        kind, period = _parse_kind(declared, column)
        if kind != "categorical":
            return Variable(column, column, kind, period=period)
    elif content in _NUMERIC or content == "complex":
        return Variable(column, column, "continuous")
    levels = observed_levels(values, column)
    if declared is None:
        _check_text_is_categorical(values, levels, column)
    if len(levels) > MOST_LEVELS:
        raise ValueError(f"column {column!r} has {len(levels)} levels; the limit is {MOST_LEVELS}")
    if any(isinstance(level, float) and math.isinf(level) for level in levels):
        raise ValueError(f"column {column!r} has infinite values")
    return Variable(column, column, "categorical", levels)
