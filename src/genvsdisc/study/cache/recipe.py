"""A recipe is all that decides the numbers of a family of cells. Its hash, the lineage, names them in the store."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from genvsdisc.core.provenance import RecipeRecord

FORMAT = 1
STAGES = ("generate", "fit", "evaluate")
ALL_STAGES = (*STAGES, "aggregate")


def digest(value: Any, length: int = 12) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True, eq=False)
class Recipe:
    """
    Attributes
    ----------
    function : the import path of ``function(recipe, seed, sizes, upstream)``, which yields ``(n, records)``.
    code, libraries, inputs : module fingerprints, versions, and checksums of files by their role.
    upstream : the recipes whose cells it reads, by role.
    paths, shortcuts : where the input files lie, and recipes that only save time.
    home, timeout : the config's folder, and the seconds that a fit may take. A piece's conditions are held to these.
    stored_as : an earlier lineage, whose pieces are to be read in place of this one's.

    From ``paths`` on, none is part of the lineage.
    """

    stage: str
    function: str
    settings: dict[str, Any]
    code: dict[str, str]
    libraries: dict[str, str]
    inputs: dict[str, str] = field(default_factory=dict)
    upstream: dict[str, "Recipe"] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    shortcuts: dict[str, "Recipe"] = field(default_factory=dict)
    home: str = "."
    timeout: float | None = None
    stored_as: str | None = None

    @cached_property
    def request(self) -> str:
        """What was asked for, whatever the code and files that answer it."""
        # As text, since a method is handed a mapping in the order in which it was written.
        settings = json.dumps(sorted(self.settings.items()))
        return digest([self.function, settings, {role: other.request for role, other in self.upstream.items()}])

    @cached_property
    def lineage(self) -> str:
        upstream = {role: other.lineage for role, other in self.upstream.items()}
        return self.stored_as or f"{self.request}-{digest([FORMAT, self.code, self.libraries, self.inputs, upstream])}"

    @property
    def sources(self) -> dict[str, "Recipe"]:
        return self.upstream | self.shortcuts

    def ancestry(self) -> Iterator["Recipe"]:
        """Every recipe that it reads from, and then itself."""
        for other in self.sources.values():
            yield from other.ancestry()
        yield self

    def describe(self) -> RecipeRecord:
        return {
            "stage": self.stage,
            "function": self.function,
            "settings": self.settings,
            "code": self.code,
            "libraries": self.libraries,
            "inputs": self.inputs,
            "upstream": _lineages(self.upstream),
        }


def _lineages(recipes: dict[str, Recipe]) -> dict[str, str]:
    return {role: recipe.lineage for role, recipe in recipes.items()}


def recipes_to_json(recipes: Iterable[Recipe]) -> dict[str, Any]:
    return {
        recipe.lineage: dict(recipe.describe())
        | {
            "paths": recipe.paths,
            "home": recipe.home,
            "timeout": recipe.timeout,
            "shortcuts": _lineages(recipe.shortcuts),
        }
        for last in recipes
        for recipe in last.ancestry()
    }


def recipes_from_json(described: dict[str, Any]) -> dict[str, Recipe]:
    recipes: dict[str, Recipe] = {}

    def build(lineage: str) -> Recipe:
        if lineage not in recipes:
            fields = described[lineage]
            links = {
                key: {role: build(name) for role, name in fields[key].items()} for key in ("upstream", "shortcuts")
            }
            recipes[lineage] = Recipe(**fields | links)
        return recipes[lineage]

    return {lineage: build(lineage) for lineage in described}
