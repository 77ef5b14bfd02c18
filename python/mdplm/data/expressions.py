"""Expressions in a formula, such as ``log(x + 1)``.

A saved model holds them as text, so they are interpreted from a list of known operations and never
passed to ``eval``.
"""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np

_NUMPY_NAMES = """log log2 log10 log1p exp expm1 sqrt cbrt abs sign square floor ceil sin cos tan
arcsin arccos arctan tanh arcsinh power minimum maximum where clip"""
_FUNCTIONS: dict[str, Callable[..., Any]] = {"I": lambda x: x}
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
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`""")


def replace_quoted(text: str, replacement: Callable[[str], str]) -> str:
    """Replaces each `quoted name` that is not inside a string."""
    return _QUOTED.sub(lambda match: match[0] if match[1] is None else replacement(match[1]), text)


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

    def evaluate(self, values: dict[str, np.ndarray], n_rows: int) -> np.ndarray:
        """A matrix with a row for each row of ``values``, NaN where one of them is missing."""
        present = reduce(
            np.logical_and,
            (np.not_equal(v, None) if v.dtype == object else ~np.isnan(v) for v in values.values()),  # type: ignore[call-overload]
            np.ones(n_rows, dtype=bool),
        )
        if not present.any():
            return np.full((n_rows, 1), np.nan)
        try:
            with np.errstate(all="ignore"):
                known = self._evaluate(self._tree, {k: v[present] for k, v in values.items()})
                known = np.asarray(known, dtype=float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"cannot evaluate {self.text!r} in the formula: {error}") from None
        if not np.isfinite(known).all():
            raise ValueError(f"{self.text!r} in the formula is infinite or undefined in some rows")
        known = known.reshape(len(known), -1) if known.ndim else known.reshape(1, 1)
        result = np.full((n_rows, known.shape[1]), np.nan)
        result[present] = known
        return result

    def _evaluate(self, node: ast.expr, values: dict[str, np.ndarray]) -> Any:
        if (name := column_name(node)) is not None:
            return values[name]
        operands = [self._evaluate(operand, values) for operand in _operands(node, self.text)]
        match node:
            case ast.Constant(value=value):
                return float(value) if type(value) is int else value
            case ast.Attribute():
                return np.pi
            case ast.Call() if called_name(node) in _STATEFUL:
                return self._transform(node, operands)
            case ast.Call():
                return _FUNCTIONS[str(called_name(node))](*operands)
            case ast.BinOp(op=op) | ast.UnaryOp(op=op) | ast.Compare(ops=[op]):
                numbers = [x + 0.0 if np.asarray(x).dtype == bool else x for x in operands]
                return _OPERATORS[type(op)](*numbers)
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
        result = TRANSFORMS[name](*operands[: len(node.args)], **options, _state=state)
        result = getattr(result, "__wrapped__", result)
        return np.column_stack(list(result.values())) if isinstance(result, dict) else result
