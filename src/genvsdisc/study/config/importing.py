"""Import a model or a method while a config is checked. A model's traits are remembered, to spare the next check."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from genvsdisc.core.own_code import passing_imports
from genvsdisc.core.source_code import closure
from genvsdisc.models.traits import ModelTraits, traits_of
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.cache.libraries import library_versions
from genvsdisc.study.cache.recipe import digest, file_checksum


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """Keep it from printing into our output, or ending the process."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{what} raised {type(error).__name__}: {error}") from None


def import_object(path: str) -> Any:
    module_name, _, name = path.rpartition(".")
    with users_code(f"importing {module_name}"):
        module = import_module(module_name)
    if not hasattr(module, name):
        raise InputError(f"{module_name} has no {name!r}. {suggest(name, (n for n in dir(module) if n[0] != '_'))}")
    return getattr(module, name)


def model_traits(path: str, depends: Iterable[Path]) -> ModelTraits:
    reached = closure([path, path.rpartition(".")[0], ModelTraits.__module__])
    key = [path, reached.fingerprints, library_versions(reached.packages), [*map(file_checksum, depends)]]
    remembered = user_cache_path("genvsdisc") / "traits" / f"{digest(key, 32)}.json"
    with suppress(OSError, ValueError):
        return ModelTraits(**json.loads(remembered.read_bytes()))

    from genvsdisc.models.model import Model

    with passing_imports() as loaded:
        kind = import_object(path)
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise InputError(f"{path} is not a model. Make it a subclass of genvsdisc.Model.")
    traits = traits_of(kind)
    # The key would miss an edit to any other file.
    if all(reached.files.get(file.module) == file.path for file in loaded):
        with suppress(OSError):
            remembered.parent.mkdir(parents=True, exist_ok=True)
            remembered.write_text(json.dumps(asdict(traits)))
    return traits
