"""A formula's parts: its response, fixed terms, offsets, and lme4's terms with a bar."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mdplm.data.expressions import Expression, called_name, masked, parse
from mdplm.data.terms import Factor, expression_factor, offset_of, read_terms


@dataclass(frozen=True)
class Bar:
    """A term like ``(x | g)``: ``effects`` vary with the levels of the ``grouping`` columns."""

    text: str
    effects: "Formula"
    grouping: list[str]
    is_correlated: bool = True

    @classmethod
    def intercept(cls, column: str) -> "Bar":
        return cls(f"(1 | {column})", Formula(None, []), [column])


@dataclass(frozen=True)
class Formula:
    response: Factor | None
    terms: list[list[Factor]]
    has_intercept: bool = True
    offsets: list[str] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)

    @classmethod
    def additive(cls, response: str | None, columns: Sequence[str]) -> "Formula":
        left = None if response is None else Factor(response, response)
        return cls(left, [[Factor(name, name)] for name in columns])

    @property
    def columns(self) -> list[str]:
        """Those that the fixed terms read."""
        factors = [factor for term in self.terms for factor in term]
        return list(dict.fromkeys(name for factor in factors for name in factor.columns))


def _response(text: str) -> Factor:
    """The left side is arithmetic, as in R."""
    text = re.sub(r"^\{(.*)\}$", r"\1", text.strip())
    if re.fullmatch(r"[^\W\d][\w.]*", text):  # it may be one of Python's keywords
        return Factor(text, text)
    node = parse(text)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add) or called_name(node) == "cbind":
        raise ValueError(
            "it must have one response. For a sum write I(a + b) ~ x, and for successes and "
            "failures write successes ~ x with trials="
        )
    if called_name(node) == "Surv":
        raise ValueError("write time ~ x, with censored= true where there was no event")
    response = expression_factor(text)
    if not response.columns:
        raise ValueError("its left side names no column")
    return response


def _spans_with_bars(text: str) -> Iterator[tuple[int, int]]:
    """Where each added term in parentheses that has a bar starts and ends."""
    code = masked(text)
    depth, start, has_bar = 0, 0, False
    for place, character in enumerate(code):
        depth += (character == "(") - (character == ")")
        if character == "(" and depth == 1:
            start, has_bar = place, False
        has_bar |= character == "|" and depth == 1
        if character == ")" and depth == 0 and has_bar:
            before, after = code[:start].rstrip()[-1:], code[place + 1 :].lstrip()[:1]
            if before in ("", "+") and after in ("", "+", "-"):
                yield start, place + 1
            elif not before.isalnum() or after == "(":  # or else it is a call, as in I(a | b)
                raise ValueError(f"{text[start : place + 1]} must be added with +")


def _bars(text: str, columns: Sequence[str]) -> list[Bar]:
    """``(1 | a/b)`` gives two, for ``a`` and ``b:a`` as lme4 names them."""
    code = masked(text)
    bar = max(re.finditer(r"\|\|?", code), key=lambda match: match.start())
    left, right = text[1 : bar.start()], text[bar.end() : -1]
    try:
        if not left.strip() or not right.strip():
            raise ValueError("it needs effects before the bar, and grouping columns after it")
        terms, groupings = read_terms(left, columns), read_terms(right, columns)[1:]
        if not terms or any(map(offset_of, terms)):
            raise ValueError("it needs effects before the bar, such as 1 or x")
        if not groupings or any(part.column is None for parts in groupings for part in parts):
            raise ValueError("it must name grouping columns after the bar")
        for name in (name for term in terms + groupings for part in term for name in part.columns):
            if name not in columns:
                raise ValueError(f"the data have no column {name!r}")
    except ValueError as error:
        raise ValueError(f"in {text}, {error}") from None
    effects = Formula(None, [term for term in terms if term], [] in terms)
    order = -1 if "/" in code[bar.end() :] else 1
    return [
        Bar(text, effects, [str(part.column) for part in parts[::order]], bar[0] == "|")
        for parts in groupings
    ]


def _read(text: str, columns: Sequence[str], reserved: Sequence[str]) -> Formula:
    # As in R, ^ is a power. Python would give it the precedence of "exclusive or".
    text = "".join("**" if c == "^" else t for t, c in zip(text, masked(text), strict=True))
    tilde = masked(text).find("~")
    if tilde < 0 or not text[:tilde].strip():
        raise ValueError("it must look like 'y ~ x1 + x2'")
    response, right = _response(text[:tilde]), text[tilde + 1 :]
    fixed, done, bars = "", 0, []
    for start, end in _spans_with_bars(right):
        bars += _bars(right[start:end], columns)
        fixed += right[done:start].rstrip().removesuffix("+") if right[:start].strip() else "1"
        done = end
    fixed += right[done:]
    offsets = [offset for term in read_terms(fixed, columns) if (offset := offset_of(term))]
    taken = {*reserved, *response.columns, *(name for bar in bars for name in bar.grouping)}
    taken.update(name for offset in offsets for name in Expression(offset).columns)
    terms = read_terms(fixed, columns, [name for name in columns if name not in taken])
    formula = Formula(
        response, [t for t in terms if t and not offset_of(t)], [] in terms, offsets, bars
    )
    if not formula.terms and not formula.has_intercept:
        raise ValueError("it has no fixed terms")
    used = [*formula.columns, *(n for bar in bars for n in bar.effects.columns + bar.grouping)]
    if response.column in used:
        raise ValueError(f"the response {response.column!r} is also on its right side")
    return formula


def read_formula(text: str, columns: Sequence[str], reserved: Sequence[str] = ()) -> Formula:
    """``.`` stands for the ``columns`` that are not ``reserved`` and have no other part in it."""
    if not isinstance(text, str):
        raise TypeError(f"formula must be a string such as 'y ~ x', not {type(text).__name__}")
    try:
        return _read(text, columns, reserved)
    except ValueError as error:
        raise ValueError(f"cannot read the formula {text!r}: {error}") from None
