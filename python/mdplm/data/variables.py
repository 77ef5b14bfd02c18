"""One column of a user's table: its kind, and its values as floats."""

import math
import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mdplm.data.labels import Label, match_levels, observed_levels
from mdplm.errors import UnknownLevelWarning, one_of, warn

KINDS = ("continuous", "categorical", "count", "circular")
# What kinds= may give for a column
Kind = str | tuple[str, float]
MOST_UNDECLARED_LEVELS = 100
MOST_LEVELS = 1000
_NUMBER_LIKE = re.compile(r"\s*[-+−$€£]?\s*[\d.,][\d.,'\s]*([eE][-+]?\d+)?\s*%?\s*")
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|(nov|dec)(ember)?)\.?"
)
_DATE_LIKE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|(19|20)\d\d[-/](0[1-9]|1[0-2])"
    rf"|(\w+,? )?(\d\d?(\w\w)?[- ]?{_MONTH}|{_MONTH}[- ](\d\d?(\w\w)?,?)?)[- ]?\d\d(\d\d)?"
    r"|\d\d?:\d\d(:\d\d)?( ?[ap]m)?)([ t]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_BLANK_WORDS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "?", "-", "."}
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TEMPORAL = {"datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period"}


@dataclass(frozen=True)
class Variable:
    """``name`` labels the variable in output; ``column`` is where the table holds it.

    An indicator is a numeric column of 0 and 1. It is categorical, but in a formula it is a number.
    """

    name: str
    column: str
    kind: str
    levels: list[Label] = field(default_factory=list)
    period: float = 2 * math.pi
    is_indicator: bool = False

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
        if self.kind != "categorical" or self.is_indicator:
            return values
        codes = np.nan_to_num(values, nan=len(self.levels)).astype(int)
        return np.array([*self.levels, None], dtype=object)[codes]

    def _unknown_message(self, unknown: list[Label]) -> str:
        def squeezed(level: Label) -> str:
            return "".join(str(level).split()).casefold()

        known = {squeezed(level): level for level in self.levels}
        listed = [
            f"{level!r} (did you mean {known[squeezed(level)]!r}?)"
            if squeezed(level) in known
            else repr(level)
            for level in unknown[:10]
        ]
        more = f" and {len(unknown) - 10} more" if len(unknown) > 10 else ""
        if self.is_indicator:
            more += (
                ". It held only 0 and 1, so it is a yes/no variable; if it is a quantity, fit "
                f"with kinds={{{self.column!r}: 'continuous'}}"
            )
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


def check_counts(numbers: np.ndarray, subject: str, advice: str = "") -> None:
    wrong = numbers[(numbers < 0) | (numbers % 1 > 0) | (numbers > 2.0**53)]
    if wrong.size:
        raise ValueError(
            f"{subject} must hold whole numbers from 0 to 2**53, but has {wrong[0]:g}{advice}"
        )


def is_zero_or_one(values: pd.Series) -> bool:
    """Whether a column holds the numbers 0 and 1, and no others."""
    if _content(values) not in _NUMERIC:
        return False
    numbers = read_numbers(values, str(values.name))
    ones, zeros = np.sum(numbers == 1), np.sum(numbers == 0)
    return bool(ones and zeros and ones + zeros + np.isnan(numbers).sum() == len(numbers))


def warn_of_missing_value_codes(numbers: np.ndarray, name: str) -> None:
    """A code such as -999 shows as a value that is repeated, far from all the others."""
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    # Where values are few, as doses are, distance alone says little.
    has_many = len(distinct) >= 10
    for k in sorted({0, 1, 2, -3, -2, -1} if has_many else {0, -1}) if len(distinct) > 2 else ():
        value, others = distinct[k], np.delete(distinct, k)
        low, high = np.quantile(others, [0.2, 0.8] if has_many else [0, 1], method="nearest")
        gap = low - value if k >= 0 else value - high
        is_nines = re.fullmatch(r"-9+[6-9]?|99+|9{2,}[6-8]", f"{value:.15g}") is not None
        is_apart = gap > 5 * (high - low) or (is_nines and k == 0 and value < 0 <= others[0])
        is_common = (
            has_many and counts[k] >= 3 * np.median(counts) and counts[k] > len(numbers) / 100
        )
        if is_apart and counts[k] >= 3 and (is_nines or is_common):
            warn(
                f"column {name!r} has the value {value:.15g} in {counts[k]} rows, far from its "
                "other values. It is fitted as a number; if it stands for a missing value, "
                "replace it by NaN (in R, NA)",
                UserWarning,
            )


def _check_text_is_categorical(values: pd.Series, levels: list[Label], name: str) -> None:
    words = [str(level) for level in levels]
    filled = [word for word in words if word.strip().casefold() not in _BLANK_WORDS]
    numbers = [word for word in filled if _NUMBER_LIKE.fullmatch(word)]
    are_codes = len(words) <= 10 and len(filled) == len(words) and all(map(str.isdigit, numbers))
    dates = [word for word in filled if _DATE_LIKE.fullmatch(word)]
    is_text = _content(values) != "categorical"
    if 2 * len(dates) > len(filled) and is_text:
        raise ValueError(
            f"column {name!r} holds dates or times as text, such as {dates[0]!r}. Convert it to "
            f"numbers, such as days since the start, or declare kinds={{{name!r}: 'categorical'}}"
        )
    if 2 * len(numbers) > len(filled) and not are_codes and is_text:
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


def _parse_kind(kind: Kind, name: str) -> tuple[str, float]:
    argument = f"kinds[{name!r}]"
    if not isinstance(kind, tuple | list):
        return one_of(argument, kind, KINDS), 2 * math.pi
    if len(kind) != 2 or kind[0] != "circular" or not 0 < float(kind[1]) < math.inf:
        raise ValueError(f"{argument} must be a kind or ('circular', period), not {kind!r}")
    return "circular", float(kind[1])


def describe(values: pd.Series, column: str, declared: Kind | None = None) -> Variable:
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
