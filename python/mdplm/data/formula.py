"""A formula's response and terms. formulaic parses it; schema.py gives the terms their columns."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from keyword import iskeyword
from typing import Any

from mdplm.data.expressions import Expression, called_name, column_name, parse, replace_quoted


@dataclass(frozen=True)
class Factor:
    """One part of a term: a column, C(column), or an expression."""

    label: str
    column: str | None = None
    is_categorical: bool = False
    leading_levels: tuple[Any, ...] = ()

    @property
    def columns(self) -> list[str]:
        return Expression(self.label).columns if self.column is None else [self.column]


@dataclass(frozen=True)
class Formula:
    response: Factor | None
    terms: list[list[Factor]]
    has_intercept: bool = True
    offsets: list[str] = field(default_factory=list)

    @classmethod
    def additive(cls, response: str | None, columns: Sequence[str]) -> "Formula":
        left = None if response is None else Factor(response, response)
        return cls(left, [[Factor(name, name)] for name in columns])

    @property
    def columns(self) -> list[str]:
        factors = [factor for term in self.terms for factor in term]
        return list(dict.fromkeys(name for factor in factors for name in factor.columns))


def _leading_levels(call: ast.Call, label: str) -> tuple[Any, ...]:
    """The order that C(x, levels=[...]) or C(x, Treatment(reference)) asks for."""
    options = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
    levels: list[Any] = []
    for option in options:
        if isinstance(option, ast.Call) and called_name(option) in ("Treatment", "contr.treatment"):
            reference = [*option.args, *(keyword.value for keyword in option.keywords)]
            levels[:0] = map(ast.literal_eval, reference)
        elif isinstance(option, ast.List | ast.Tuple):
            levels += ast.literal_eval(option)
        else:
            raise ValueError(f"{label!r}: C() takes only levels=[...] and Treatment(reference)")
    return tuple(levels)


def _expression_factor(label: str) -> Factor:
    node = parse(label)
    if isinstance(node, ast.Call) and called_name(node) == "C":
        column = column_name(node.args[0]) if node.args else None
        if column is None:
            raise ValueError(f"{label!r}: C() takes a column's name; add the column to the table")
        return Factor(label, column, True, _leading_levels(node, label))
    column = column_name(node)
    return Factor(label) if column is None else Factor(column, column)


def _sides(text: str, columns: Sequence[str]) -> tuple[list[Factor], list[list[Factor]]]:
    """The response's factors, and each term's. The intercept is a term with none."""
    from formulaic import Formula as Parsed
    from formulaic.errors import FormulaicError

    names: dict[str, str] = {}

    def hidden(name: str) -> str:
        """formulaic stumbles on some quoted names, such as keywords inside a call."""
        if name.isascii() and name.replace(".", "_").isidentifier() and not iskeyword(name):
            return name
        names[alias := f"_quoted_{name.encode().hex()}_"] = name
        return alias

    def factor(text: str, is_lookup: bool) -> Factor:
        if is_lookup:
            return Factor(names.get(text, text), names.get(text, text))
        return _expression_factor(re.sub(r"_quoted_[0-9a-f]*_", lambda m: f"`{names[m[0]]}`", text))

    def factors(term: Any) -> list[Factor]:
        kinds = [(f.expr, f.eval_method.value) for f in term.factors]
        return [factor(text, kind == "lookup") for text, kind in kinds if kind != "literal"]

    try:
        available = {"__formulaic_variables_available__": [hidden(name) for name in columns]}
        parsed: Any = Parsed(replace_quoted(text, hidden), _context=available)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(
            f"cannot read the formula {text!r}: {str(error).splitlines()[0]}"
        ) from None
    left, right = getattr(parsed, "lhs", ()), getattr(parsed, "rhs", ())
    if isinstance(left, tuple) or isinstance(right, tuple) or [term.degree for term in left] != [1]:
        raise ValueError(
            f"the formula {text!r} must look like 'y ~ x1 + x2', with one response and no '|'; "
            "name a grouping column with groups="
        )
    return factors(left[0]), [factors(term) for term in right]


def _offset(term: list[Factor]) -> str | None:
    node = parse(term[0].label) if len(term) == 1 and term[0].column is None else None
    if isinstance(node, ast.Call) and called_name(node) == "offset" and len(node.args) == 1:
        return ast.unparse(node.args[0])
    return None


def read_formula(text: str, columns: Sequence[str], reserved: Sequence[str] = ()) -> Formula:
    """``.`` stands for every column but the response's, the offsets' and the ``reserved`` ones."""
    if not isinstance(text, str):
        raise TypeError(f"formula must be a string such as 'y ~ x', not {type(text).__name__}")
    [response], terms = _sides(text, [])
    offsets = [offset for term in terms if (offset := _offset(term))]
    taken = {*reserved, *response.columns}
    taken.update(name for offset in offsets for name in Expression(offset).columns)
    terms = _sides(text, [name for name in columns if name not in taken])[1]
    formula = Formula(
        response, [term for term in terms if term and not _offset(term)], [] in terms, offsets
    )
    if not formula.terms and not formula.has_intercept:
        raise ValueError(f"the formula {text!r} has no terms")
    if response.column in formula.columns:
        raise ValueError(f"the response {response.column!r} is also on the formula's right side")
    return formula
