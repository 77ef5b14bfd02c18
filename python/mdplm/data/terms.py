"""The terms of a formula's right side. formulaic parses them; covariates.py gives them columns."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from keyword import iskeyword
from typing import Any

from mdplm.data.expressions import Expression, called_name, column_name, parse, replace_quoted
from mdplm.data.labels import Label, plain_label


@dataclass(frozen=True)
class Factor:
    """One part of a term: a column, C(column), or an expression."""

    label: str
    column: str | None = None
    is_categorical: bool = False
    leading_levels: tuple[Label, ...] = ()

    @property
    def columns(self) -> list[str]:
        return Expression(self.label).columns if self.column is None else [self.column]


def _leading_levels(call: ast.Call, label: str) -> tuple[Label, ...]:
    """The order that C(x, levels=[...]) or C(x, Treatment(reference)) asks for."""
    options = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
    levels: list[Label] = []
    for option in options:
        if isinstance(option, ast.Call) and called_name(option) in ("Treatment", "contr.treatment"):
            reference = [*option.args, *(keyword.value for keyword in option.keywords)]
            levels[:0] = map(ast.literal_eval, reference)
        elif isinstance(option, ast.List | ast.Tuple):
            levels += ast.literal_eval(option)
        else:
            raise ValueError(f"{label!r}: C() takes only levels=[...] and Treatment(reference)")
    return tuple(map(plain_label, levels))


def expression_factor(label: str) -> Factor:
    node = parse(label)
    if isinstance(node, ast.Call) and called_name(node) == "C":
        column = column_name(node.args[0]) if node.args else None
        if column is None:
            raise ValueError(f"{label!r}: C() takes a column's name; add the column to the table")
        return Factor(label, column, True, _leading_levels(node, label))
    column = column_name(node)
    return Factor(label) if column is None else Factor(column, column)


def offset_of(term: Sequence[Factor]) -> str | None:
    node = parse(term[0].label) if len(term) == 1 and term[0].column is None else None
    if isinstance(node, ast.Call) and called_name(node) == "offset" and len(node.args) == 1:
        return ast.unparse(node.args[0])
    return None


def _hidden(name: str) -> str:
    """formulaic stumbles on some quoted names, such as keywords inside a call."""
    if name.isascii() and name.replace(".", "_").isidentifier() and not iskeyword(name):
        return name
    return f"_quoted_{name.encode().hex()}_"


def _shown(text: str, quote: str = "`") -> str:
    def name(match: re.Match[str]) -> str:
        return quote + bytes.fromhex(match[1]).decode() + quote

    return re.sub(r"_quoted_([0-9a-f]*)_", name, text)


def _factors(term: Any) -> list[Factor]:
    return [
        Factor(_shown(part.expr, ""), _shown(part.expr, ""))
        if part.eval_method.value == "lookup"
        else expression_factor(_shown(part.expr))
        for part in term.factors
        if part.eval_method.value != "literal"
    ]


def _operations(tree: Any) -> Iterator[tuple[str, Sequence[Any]]]:
    """Without recursion, since a long sum is a deep tree."""
    waiting = [tree]
    while waiting:
        if hasattr(node := waiting.pop(), "operator"):
            yield node.operator.symbol, node.args
            waiting += node.args


def _check_nothing_is_lost(
    tree: Any, terms_of: Callable[[Any], list[Any]], columns: Collection[str]
) -> None:
    """Refuses the operations that a formula's algebra would drop without a word."""
    for symbol, operands in _operations(tree):
        if symbol == "|":
            raise ValueError("a random effect is a term of its own, as in y ~ x + (1 | group)")
        texts = [_shown(str(operand)) for operand in operands]
        is_number = [re.fullmatch(r"\d*\.?\d+", text) is not None for text in texts]
        if symbol == "**" and len(base := terms_of(operands[0])) == 1:
            power = f"{_shown(str(base[0]))}**{texts[1]}"
            raise ValueError(f"** and ^ make interactions here; for a power write I({power})")
        if symbol in ("*", ":", "/") and (any(is_number) or texts[0] == texts[1]):
            sides = [" + ".join(map(str, terms_of(operand))) for operand in operands]
            product = _shown(f" {symbol.replace(':', '*')} ".join(sides))
            raise ValueError(f"{symbol} makes interactions here; for arithmetic write I({product})")
        if symbol == "-":
            removed = [part for term in terms_of(operands[-1]) for part in _factors(term)]
            for name in (name for part in removed for name in part.columns):
                if name not in columns:
                    raise ValueError(f"it removes {name!r}, but the data have no column {name!r}")


def read_terms(text: str, columns: Collection[str], dot: Sequence[str] = ()) -> list[list[Factor]]:
    """Each term's factors, in R's order. The intercept is a term with none.

    ``columns`` are the table's, and ``dot`` those that a dot stands for.
    """
    from formulaic import Formula as Parsed
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    source = f"_quoted__ ~ {replace_quoted(text, _hidden)}"
    context: dict[str, Any] = {"__formulaic_variables_available__": list(map(_hidden, dot))}

    def terms_of(node: Any) -> list[Any]:
        return list(node.to_terms(context=context))

    try:
        _check_nothing_is_lost(
            DefaultFormulaParser().get_ast(source, context=context), terms_of, columns
        )
        parsed: Any = Parsed(source, _context=context)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(_shown(str(error).splitlines()[0])) from None
    return [_factors(term) for term in parsed.rhs]
