"""Turn what pydantic finds into one message that names the place and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.config.yaml_file import Place

Shape = TypeVar("Shape", bound=BaseModel)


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
