"""The settings of a model or method, read from its source, so that planning imports no numerical code."""

import ast
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from genvsdisc.core.source_code import source_file
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.config.validation import at, describe

_TYPES = {"bool": bool, "int": int, "float": float, "str": str, "list": list, "dict": dict, "Literal": Literal}
_NOT_LITERAL = object()


@dataclass(frozen=True)
class Signature:
    """``closed`` says that the source shows every setting, so that any other name is a mistake."""

    types: dict[str, Any]
    defaults: dict[str, Any]
    closed: bool

    def read(self, name: str, value: Any) -> Any:
        """The value in the setting's own type, so that 4 and 4.0 are one setting."""
        with at(name):
            if self.closed and name not in self.types:
                raise InputError(f"unknown setting {name!r}. {suggest(name, self.types)}")
            try:
                return TypeAdapter(self.types.get(name, Any)).validate_python(value)
            except ValidationError as failure:
                remedies = (describe(error, []).removeprefix(f"{value!r} will not do. ") for error in failure.errors())
                raise InputError(f"{value!r} will not do. {' Or: '.join(remedies)}") from None

    def declares(self, name: str, value: Any) -> bool:
        """Whether the setting has an annotation, and the value fits it."""
        try:
            self.read(name, value)
        except InputError:
            return False
        return self.types.get(name, Any) is not Any

    def without_defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        """A default that is spelt out names the same cell as one that is left out."""
        return {name: value for name, value in settings.items() if self.defaults.get(name, _NOT_LITERAL) != value}


def read_signature(path: str) -> Signature:
    """The settings after the first two arguments: (p, s) of a model, or (sample, penalty) of a method."""
    module, _, name = path.rpartition(".")
    file = source_file(module)
    found = _find(ast.parse(file.read_bytes()), name) if file else None
    leading = 2
    if isinstance(found, ast.ClassDef):
        found, leading = _find(found, "__init__"), 3
    if not isinstance(found, ast.FunctionDef):
        return Signature({}, {}, closed=False)
    positional = [*found.args.posonlyargs, *found.args.args]
    written = [*[None] * (len(positional) - len(found.args.defaults)), *found.args.defaults, *found.args.kw_defaults]
    pairs = list(zip([*positional, *found.args.kwonlyargs], written, strict=True))[leading:]
    defaults = {argument.arg: _literal(default) for argument, default in pairs}
    return Signature(
        {argument.arg: _type(argument.annotation) for argument, _ in pairs},
        {name: value for name, value in defaults.items() if value is not _NOT_LITERAL},
        closed=found.args.kwarg is None,
    )


def _find(parent: ast.Module | ast.ClassDef, name: str) -> ast.stmt | None:
    return next((node for node in reversed(parent.body) if getattr(node, "name", None) == name), None)


def _literal(node: ast.expr | None) -> Any:
    try:
        value = _NOT_LITERAL if node is None else ast.literal_eval(node)
    except ValueError:
        return _NOT_LITERAL
    return value if isinstance(value, bool | int | float | str | None) else _NOT_LITERAL


def _type(annotation: ast.expr | None) -> Any:
    parts = [] if annotation is None else list(ast.walk(annotation))
    known = all(part.id in _TYPES for part in parts if isinstance(part, ast.Name))
    if annotation is None or not known or any(isinstance(part, ast.Call | ast.Attribute) for part in parts):
        return Any
    kind = eval(ast.unparse(annotation), {"__builtins__": {}}, _TYPES)
    return Any if isinstance(kind, str) else kind
