"""Arithmetic on settings, such as ``round(sqrt(p))``. It is walked and never executed, and no step can take long."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from numbers import Real
from typing import Any

from genvsdisc.settings.errors import InputError, suggest

_LONGEST = 300
_LARGEST = 1e18
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "round": lambda value, digits=0: round(float(value), int(digits)),
    **{name: getattr(math, name) for name in ("floor", "ceil", "sqrt", "exp", "log", "log2", "log10")},
    **{function.__name__: function for function in (abs, min, max, int)},
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_STRUCTURE = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.BoolOp, ast.And, ast.Or, ast.Name, ast.Load, *_OPERATORS)
_ALLOWED = f"Use numbers, settings, + - * / // % **, comparisons, and, or, not, and {', '.join(_FUNCTIONS)}."


@dataclass(frozen=True)
class Expression:
    """A parsed formula. Call it with the value of each of its ``names``."""

    text: str
    tree: ast.expr
    names: frozenset[str]

    def __call__(self, settings: Mapping[str, Any]) -> int | float:
        for name in sorted(self.names):
            if name not in settings:
                raise InputError(f"in {self.text!r}, {name!r} is not a setting. {suggest(name, settings)}")
            if not isinstance(settings[name], Real):
                raise InputError(f"in {self.text!r}, {name} is {settings[name]!r}. Use settings that are numbers.")
        try:
            return _value(self.tree, settings)
        except (ArithmeticError, ValueError, TypeError) as error:
            given = ", ".join(f"{name} = {settings[name]}" for name in sorted(self.names))
            cause = f"a step exceeds {_LARGEST:g}" if isinstance(error, OverflowError) else error
            raise InputError(f"{self.text!r} has no value{given and f' at {given}'}: {cause}. Correct it.") from None


@lru_cache(maxsize=256)
def expression(text: str) -> Expression:
    """Refuse anything but arithmetic."""
    if len(text) > _LONGEST:
        raise InputError(f"this expression has {len(text):,} characters; the limit is {_LONGEST}. Shorten it.")
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError):
        # YAML cuts [min(p, 8)] at its comma.
        cut = " Inside [ ] or { }, put one that has a comma in quotes." if text.count("(") != text.count(")") else ""
        raise InputError(f"{text!r} will not do, as a number or as arithmetic. {_ALLOWED}{cut}") from None
    nodes = list(ast.walk(tree))
    if not all(map(_is_arithmetic, nodes)):
        power = "A power is written **. " if "^" in text else ""
        raise InputError(f"{text!r} is not arithmetic. {power}{_ALLOWED}")
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    return Expression(text, tree, frozenset(n.id for n in nodes if isinstance(n, ast.Name) and n not in called))


def _is_arithmetic(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name) and node.func.id in _FUNCTIONS
    return isinstance(node.value, int | float) if isinstance(node, ast.Constant) else isinstance(node, _STRUCTURE)


def _value(node: Any, settings: Mapping[str, Any]) -> Any:
    of = partial(_value, settings=settings)
    match node:
        case ast.Constant():
            value: Any = node.value
        case ast.Name():
            value = settings[node.id]
        case ast.UnaryOp():
            value = _OPERATORS[type(node.op)](of(node.operand))
        case ast.BinOp():
            value = _OPERATORS[type(node.op)](of(node.left), of(node.right))
        case ast.BoolOp():
            value = (all if isinstance(node.op, ast.And) else any)(map(of, node.values))
        case ast.Compare():
            sides = list(map(of, (node.left, *node.comparators)))
            value = all(_OPERATORS[type(op)](*sides[at : at + 2]) for at, op in enumerate(node.ops))
        case _:
            value = _FUNCTIONS[node.func.id](*map(of, node.args))
    if not abs(value) <= _LARGEST:
        raise OverflowError
    return _tidied(value)


def _tidied(value: Any) -> Any:
    """Remove rounding errors, so that 0.1 * 3 is 0.3 and 0.1 * 30 is 3, as a person would write the cell out."""
    if not isinstance(value, float):
        return value
    short = float(f"{value:.12g}")
    value = short if abs(short - value) <= 4 * math.ulp(value) else value
    return int(value) if value.is_integer() else float(value)
