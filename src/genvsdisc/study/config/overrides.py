"""Settings given as ``--config KEY=VALUE``."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import yaml

from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.loading import _merged


def parse_overrides(settings: Iterable[str]) -> dict[str, Any]:
    """Each value is a number, or else YAML, or else text. Mappings under one key are merged."""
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
