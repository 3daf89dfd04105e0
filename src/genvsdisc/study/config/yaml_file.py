"""Read YAML as it was meant: keys are text, a repeated key is an error, and 1e4 is a number."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from genvsdisc.settings.errors import InputError, brief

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


@dataclass
class Document:
    """Settings, and the file and line on which each was written."""

    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[Place, str] = field(default_factory=dict)

    def locate(self, place: Place) -> str:
        """Such as ``config.yaml, line 7, studies.figure2.p``."""
        known = next((place[:end] for end in range(len(place), -1, -1) if place[:end] in self.origins), None)
        parts = ["the config" if known is None else self.origins[known], ".".join(map(str, place))]
        return ", ".join(filter(None, parts))


def local_name(path: Path) -> str:
    """From the working directory where it lies inside: short, and still true when the project is moved."""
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
