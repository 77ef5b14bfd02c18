"""Expressions in a formula, such as ``log(x + 1)``.

A saved model holds them as text, so they are interpreted from a list of known operations and never
passed to ``eval``.
"""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

_NUMPY_NAMES = """log log2 log10 log1p exp expm1 sqrt cbrt abs sign square floor ceil sin cos tan
arcsin arccos arctan tanh arcsinh power minimum maximum clip"""
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "where": lambda test, yes, no: np.where(pd.isna(test), np.nan, np.where(test, yes, no)),
    "both_levels": lambda truth: np.column_stack([1 - truth, truth]),
}
_FUNCTIONS |= {name: getattr(np, name) for name in _NUMPY_NAMES.split()}
# formulaic's transforms, which remember what they learned from the training rows
_STATEFUL = ("center", "scale", "standardize", "poly", "bs", "cr")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_LOGICAL: dict[type, Callable[..., Any]] = {
    ast.Invert: np.logical_not,
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_OPERATORS |= _LOGICAL
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`""")


def replace_quoted(text: str, replacement: Callable[[str], str]) -> str:
    """Replaces each `quoted name` that is not inside a string."""
    return _QUOTED.sub(lambda match: match[0] if match[1] is None else replacement(match[1]), text)


def masked(text: str) -> str:
    """The text with its strings and `quoted names` blanked, so that what is left is syntax."""
    return _QUOTED.sub(lambda match: "_" * len(match[0]), text)


def parse(text: str) -> ast.expr:
    """The syntax tree, with each `quoted name` rewritten as Q("quoted name")."""
    source = replace_quoted(text, lambda name: f"Q({name!r})")
    try:
        return ast.parse(source.strip(), mode="eval").body
    except SyntaxError:
        raise ValueError(f"cannot read {text!r} in the formula") from None


def called_name(node: ast.expr) -> str | None:
    if not isinstance(node, ast.Call):
        return None
    return re.sub(r"^(np|numpy)\.", "", ast.unparse(node.func))


def column_name(node: ast.expr) -> str | None:
    """The column that a node names, if it is no more than a name."""
    if isinstance(node, ast.Name | ast.Attribute):
        name = ast.unparse(node)
        return None if name == "np.pi" else name
    if isinstance(node, ast.Call) and called_name(node) == "Q" and len(node.args) == 1:
        return str(ast.literal_eval(node.args[0]))
    return None


def _operands(node: ast.expr, text: str) -> list[ast.expr]:
    """What a node is computed from. Anything that is not listed above is an error."""
    match node:
        case ast.Constant() | ast.Attribute():
            return []
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return items
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return [left, right]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return [operand]
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _OPERATORS:
            return [left, right]
        case ast.Call(args=args, keywords=keywords):
            name = called_name(node)
            if name in _STATEFUL or (name in _FUNCTIONS and not keywords):
                return [*args, *(keyword.value for keyword in keywords)]
    raise ValueError(
        f"the formula's {text!r} uses {ast.unparse(node)!r}, which is not a listed transform. Add "
        f"it to the table as a column, or use {', '.join([*_FUNCTIONS, *_STATEFUL])}"
    )


def _is_logical(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(op=op) | ast.UnaryOp(op=op) | ast.Compare(ops=[op]):
            return type(op) in _LOGICAL
        case ast.Call(args=[inner]) if called_name(node) == "I":
            return _is_logical(inner)
        case ast.Call(args=[_, yes, no]) if called_name(node) == "where":
            return _is_logical(yes) and _is_logical(no)
    return False


def _truth(operator: Callable[..., Any], operands: list[Any]) -> np.ndarray:
    """0 or 1, and missing where an operand is."""
    arrays = np.broadcast_arrays(*map(np.atleast_1d, operands))
    known = ~np.any([pd.isna(array) for array in arrays], axis=0)
    result = np.full(known.shape, np.nan)
    result[known] = operator(*(array[known] for array in arrays))
    return result


def _operand(values: np.ndarray) -> np.ndarray:
    """Labels that are all numbers or booleans count as numbers."""
    if values.dtype != object:
        return values
    if any(isinstance(label, str) for label in values):
        return np.array([x.strip() if isinstance(x, str) else x for x in values], dtype=object)
    return values.astype(float)


@dataclass
class Expression:
    text: str
    states: dict[str, dict[Any, Any]] = field(default_factory=dict)

    @cached_property
    def _tree(self) -> ast.expr:
        return parse(self.text)

    @cached_property
    def columns(self) -> list[str]:
        def names_in(node: ast.expr) -> list[str]:
            if (name := column_name(node)) is not None:
                return [name]
            return [name for operand in _operands(node, self.text) for name in names_in(operand)]

        return list(dict.fromkeys(names_in(self._tree)))

    @property
    def is_logical(self) -> bool:
        """Whether it is true or false. In a formula it is then a factor, as in R."""
        return _is_logical(self._tree)

    def evaluate(self, values: dict[str, np.ndarray], n_rows: int) -> np.ndarray:
        """A matrix with a row for each row of ``values``, NaN where it needs a missing one."""
        try:
            with np.errstate(all="ignore"):
                result = self._evaluate(self._tree, {k: _operand(v) for k, v in values.items()})
                result = np.asarray(result, dtype=float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"cannot evaluate {self.text!r} in the formula: {error}") from None
        width = result.shape[1] if result.ndim == 2 else 1
        result = np.broadcast_to(result.reshape(-1, width), (n_rows, width))
        has_gap = np.any([np.zeros(n_rows, bool), *map(pd.isna, values.values())], axis=0)
        if np.isinf(result).any() or np.isnan(result[~has_gap]).any():
            raise ValueError(f"{self.text!r} in the formula is infinite or undefined in some rows")
        return result

    def _evaluate(self, node: ast.expr, values: dict[str, np.ndarray]) -> Any:
        if (name := column_name(node)) is not None:
            return values[name]
        operands = [self._evaluate(operand, values) for operand in _operands(node, self.text)]
        match node:
            case ast.Constant(value=str(text)):
                return text.strip()
            case ast.Constant(value=value):
                return float(value) if type(value) is int else value
            case ast.Attribute():
                return np.pi
            case ast.Call() if called_name(node) in _STATEFUL:
                return self._transform(node, operands)
            case ast.Call():
                return _FUNCTIONS[str(called_name(node))](*operands)
            case ast.BinOp(op=op) | ast.UnaryOp(op=op) | ast.Compare(ops=[op]):
                if type(op) in _LOGICAL:
                    return _truth(_LOGICAL[type(op)], operands)
                return _OPERATORS[type(op)](*operands)
        return operands

    def _transform(self, node: ast.Call, operands: list[Any]) -> Any:
        from formulaic.transforms import TRANSFORMS

        name = str(called_name(node))
        operands = [int(x) if isinstance(x, float) and x.is_integer() else x for x in operands]
        options = {
            str(k.arg): x for k, x in zip(node.keywords, operands[len(node.args) :], strict=True)
        }
        sizes = [options.get("df"), options.get("degree"), *operands[1 : len(node.args)]]
        if any(isinstance(size, int) and size > 100 for size in sizes):
            raise ValueError("a basis may have at most 100 columns")
        if name == "bs":
            options.setdefault("extrapolation", "clip")
        state = self.states.setdefault(ast.unparse(node), {})

        def apply(x: np.ndarray) -> np.ndarray:
            result = TRANSFORMS[name](x, *operands[1 : len(node.args)], **options, _state=state)
            result = getattr(result, "__wrapped__", result)
            columns = list(result.values()) if isinstance(result, dict) else [result]
            return np.column_stack(columns)

        if not node.args:
            raise ValueError(f"{name} needs a column as its first argument")
        x = np.atleast_1d(np.asarray(operands[0], dtype=float))
        known = x[~np.isnan(x)]
        if not known.size:
            return x
        needed = max([1, *(size for size in sizes if isinstance(size, int))])
        if not state and name != "center" and len(np.unique(known)) <= needed:
            # Too few values to learn a spread or knots from, so it learns from a grid around them.
            margin = 0 if np.ptp(known) else max(abs(known[0]), 1.0)
            apply(np.linspace(known.min() - margin, known.max() + margin, 2 * needed + 1))
        basis = apply(known)
        result = np.full((len(x), basis.shape[1]), np.nan)
        result[~np.isnan(x)] = basis
        return result[:, 0] if basis.shape[1] == 1 else result
