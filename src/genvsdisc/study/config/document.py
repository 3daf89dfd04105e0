"""The config as it was written: YAML files and ``--config`` settings, and errors that name their place in it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from genvsdisc.settings.errors import InputError, brief, suggest

Place = tuple[str | int, ...]
_EXPONENT = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)[eE][-+]?\d+")
_WHOLE = re.compile(r"[-+]?\d+")
_LONGEST_NUMBER = 300
_MOST_VALUES = 1_000_000
# Names from a table stay as written: the class `no`, the sample `007`.
_TEXT_KEYS = (
    *("title", "output", "store", "path", "samples", "sheet", "comment", "label", "classes", "drop", "group"),
    *("id_column", "categorical", "numeric", "missing", "network_features", "positive", "name"),
)
Shape = TypeVar("Shape", bound=BaseModel)


@dataclass
class Document:
    """Settings, and the file and line on which each was written."""

    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[Place, str] = field(default_factory=dict)

    def locate(self, place: Place) -> str:
        """Return the place in words, such as ``config.yaml, line 7, studies.figure2.p``."""
        known = next((place[:end] for end in range(len(place), -1, -1) if place[:end] in self.origins), None)
        parts = ["the config" if known is None else self.origins[known], ".".join(map(str, place))]
        return ", ".join(filter(None, parts))


def local_name(path: Path) -> str:
    """Return the path from the working directory if it lies inside, which stays true when the project is moved."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def read_yaml(path: Path) -> Document:
    name = local_name(path)
    try:
        content = path.read_bytes()
        # JSON may be indented with tabs, and has them nowhere else.
        reader = _Reader(content.replace(b"\t", b" ") if content.lstrip().startswith(b"{") else content, name)
        root = reader.get_single_node()
        values = None if root is None else reader.value(root, (), False)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}. `genvsdisc init` writes a config.") from None
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{name}{f', line {mark.line + 1}' if mark else ''}: not valid YAML "
            f"({brief(str(getattr(error, 'problem', error)))}). "
            "Check the indentation and brackets, use spaces for tabs, and save the file as UTF-8."
        ) from None
    if not isinstance(values, dict):
        raise InputError(f"{name} holds no settings. It needs `studies:`; `genvsdisc init` writes an example.")
    return Document(values, reader.origins)


class _Reader(yaml.SafeLoader):
    def __init__(self, content: bytes, name: str) -> None:
        super().__init__(content)
        self.file_name = name
        self.origins: dict[Place, str] = {(): name}
        self.values_read = 0

    def value(self, node: yaml.Node, place: Place, as_text: bool) -> Any:
        self.values_read += 1
        if self.values_read > _MOST_VALUES:
            raise InputError(f"{self.file_name} expands to over {_MOST_VALUES:,} values. Use ranges for long lists.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*place, index), as_text) for index, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        if node.style or node.tag.endswith(":timestamp") or (as_text and not node.tag.endswith(":null")):
            return node.value
        try:
            return self._scalar(node)
        except (ValueError, KeyError, IndexError):
            raise InputError(
                f"{self.file_name}, line {node.start_mark.line + 1}: {brief(node.value)!r} is not a value that can be "
                "used. Write a number of ordinary size, or put text in quotes, without a !! tag."
            ) from None

    def _scalar(self, node: yaml.ScalarNode) -> Any:
        if len(node.value) > _LONGEST_NUMBER and node.tag.endswith((":int", ":float")):
            raise ValueError
        if _WHOLE.fullmatch(node.value):
            return int(node.value)  # YAML would read 050 as octal
        if _EXPONENT.fullmatch(node.value):
            number = float(node.value)
            return int(number) if number.is_integer() and number > 1 else number
        value = self.construct_object(node)
        if not isinstance(value, str | int | float | None):
            raise ValueError
        return value

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            origin = f"{self.file_name}, line {key_node.start_mark.line + 1}"
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(f"{origin}: a key must be plain text. Put it in quotes.")
            if key_node.tag.endswith(":merge"):
                merged = self.value(value_node, place, False)
                for other in merged if isinstance(merged, list) else [merged]:
                    if not isinstance(other, dict):
                        raise InputError(f"{origin}: `<<` takes an alias of a mapping, such as `<<: *base`.")
                    inherited = other | inherited
                continue
            key = key_node.value
            if key in own:
                raise InputError(
                    f"{origin}: the key {brief(key)!r} is repeated; it is also at {self.origins[*place, key]}. "
                    "Remove or rename one of them."
                )
            self.origins[*place, key] = origin
            in_table = place[2:3] == ("table",) and all(isinstance(step, int) for step in place[3:])
            as_text = key in _TEXT_KEYS and (len(place) <= 2 or in_table)
            own[key] = self.value(value_node, (*place, key), as_text)
        return inherited | own


class MisplacedError(InputError):
    """An input error that knows which key of the config it is about."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


@contextmanager
def at(*place: str | int) -> Iterator[None]:
    """Attribute input errors to a key; nested uses add up to a path."""
    try:
        yield
    except InputError as error:
        raise MisplacedError((*place, *getattr(error, "place", ())), str(error)) from None


def validate(shape: type[Shape], values: Any) -> Shape:
    try:
        return shape.model_validate(values)
    except ValidationError as failure:
        # A misspelt key is also reported as a missing one; the misspelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        inner = getattr(error.get("ctx", {}).get("error"), "place", ())
        raise MisplacedError((*error["loc"], *inner), describe(error, _keys_beside(shape, error["loc"]))) from None


def describe(error: Any, keys: list[str]) -> str:
    kind, given = error["type"], error["input"]
    if kind == "extra_forbidden":
        return f"unknown key {error['loc'][-1]!r}. {suggest(error['loc'][-1], keys)}"
    if kind == "missing":
        return "this key is missing. Add it."
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{given!r} is not a choice here. {suggest(given, choices)}"
    if kind in ("model_type", "dict_type"):
        return f"{given!r} will not do. Write keys and values here, as in {{key: value}}."
    if kind == "too_short":
        return "this is empty. Give at least one entry."
    return f"{given!r} will not do. {error['msg'].replace('Input should', 'It must')}."


def _keys_beside(shape: type[BaseModel], place: Place) -> list[str]:
    for key in place[:-1]:
        if isinstance(key, str) and key in shape.model_fields:
            annotation = shape.model_fields[key].annotation
            nested = (annotation, *get_args(annotation))
            shape = next((kind for kind in nested if isinstance(kind, type) and issubclass(kind, BaseModel)), shape)
    return list(shape.model_fields)


def parse_overrides(settings: Iterable[str]) -> dict[str, Any]:
    """Read ``KEY=VALUE`` settings.

    Each value is a number, or else YAML, or else text. Mappings under one key are merged.
    """
    overrides: dict[str, Any] = {}
    for setting in settings:
        key, sign, value = setting.partition("=")
        if not key or not sign:
            raise InputError(f"cannot read --config {setting!r}. Write KEY=VALUE, such as seed=1.")
        overrides = _merged(overrides, {key: _value(value)})
    return overrides


def _value(text: str) -> Any:
    for read in (int, float, yaml.safe_load):
        with suppress(ValueError, yaml.YAMLError, RecursionError):
            return read(text)
    return text


def read_document(files: Sequence[Path], overrides: Mapping[str, Any]) -> Document:
    document = Document()
    for part in [*map(read_yaml, files), Document(dict(overrides))]:
        document = Document(_merged(document.values, part.values), document.origins | part.origins)
    # These only hold YAML anchors.
    document.values = {key: value for key, value in document.values.items() if not key.startswith("x-")}
    return document


def _merged(base: Any, update: Any) -> Any:
    if isinstance(base, dict) and isinstance(update, Mapping):
        return base | {key: _merged(base.get(key), value) for key, value in update.items()}
    return update


@contextmanager
def located(document: Document) -> Iterator[None]:
    """Begin an error's message with the file, line and key that it is about."""
    try:
        yield
    except MisplacedError as error:
        raise InputError(f"{brief(document.locate(error.place))}: {brief(str(error))}") from None
