"""The cache keys in the store that answered the same request with other code, libraries or files."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import Literal, NamedTuple

from genvsdisc.core.provenance import Header, RecipeRecord
from genvsdisc.core.source_code import PACKAGE
from genvsdisc.study.cache.key import ABSENT, FORMAT, STAGES, UNKNOWN, Recipe, digest
from genvsdisc.study.cache.store import CacheFile, Cells, Store
from genvsdisc.study.planning.tasks import PENALTY, TABLE, in_play

_MOST_NAMED = 3
# That a method can take sparse rows is no part of what was asked of it.
_PREPARATION = TABLE | {"sparse": True}


class Change(NamedTuple):
    """``upgrade`` is a change to this package or to a library, and not to anything of the user's."""

    text: str
    upgrade: bool


class History:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._stored_request = cache(self._request_of_key)

    def earlier(self, recipe: Recipe) -> list[str]:
        """Return the other cache keys that answered the same request, newest first."""
        return [cache_key for cache_key in self._by_request.get(_request_of(recipe), []) if cache_key != recipe.key]

    def adoptable(self, recipe: Recipe, cells: Cells) -> Iterator[Recipe]:
        """Yield the recipe as it was stored before each upgrade, where that has a result for some of these cells."""
        for cache_key in self.earlier(recipe):
            if all(change.upgrade for change in self.changes(recipe, cache_key)):
                before = replace(recipe, stored_as=cache_key)
                # Failed fits have cache files of their own.
                if not all(file.header.get("failed") for file in self.store.cover(before, cells).found):
                    yield before

    def upstream(self, cache_key: str) -> dict[str, str]:
        return dict(self.headers[cache_key]["recipe"]["upstream"])

    def changes(self, recipe: Recipe, cache_key: str) -> list[Change]:
        old = self.headers[cache_key]["recipe"]

        def differing(part: Literal["inputs", "code", "libraries"]) -> list[str]:
            new = recipe.describe()[part]
            return sorted(name for name in new.keys() | old[part].keys() if new.get(name) != old[part].get(name))

        changes = [Change(f"{recipe.paths.get(role, role)} changed", False) for role in differing("inputs")]
        for ours in (False, True):
            if modules := [name for name in differing("code") if name.startswith(f"{PACKAGE.name}.") == ours]:
                others = f" and {len(modules) - _MOST_NAMED} more" if len(modules) > _MOST_NAMED else ""
                changes.append(Change(f"code of {', '.join(modules[:_MOST_NAMED])}{others} changed", ours))
        for name in differing("libraries"):
            versions = [libraries.get(name, "unused") for libraries in (old["libraries"], recipe.libraries)]
            changes.append(Change(f"{name} {' -> '.join(versions)}", all(map(_is_release, versions))))
        for role, source in recipe.upstream.items():
            if old["upstream"][role] != source.key:
                changes += self.changes(source, old["upstream"][role])
        return changes

    @cached_property
    def headers(self) -> dict[str, Header]:
        """That of one cache file in each cache key."""
        headers = {}
        for folder in (folder for stage in STAGES for folder in (self.store.root / stage).glob("*")):
            readable = (CacheFile(path).header for path in folder.glob("*/*.npz"))
            if header := next((header for header in readable if header.get("format") == FORMAT), None):
                headers[folder.name] = header
        return headers

    @cached_property
    def _by_request(self) -> dict[str | None, list[str]]:
        cache_keys: dict[str | None, list[str]] = {}
        for cache_key in sorted(self.headers, key=lambda name: self.headers[name]["created"], reverse=True):
            cache_keys.setdefault(self._stored_request(cache_key), []).append(cache_key)
        return cache_keys

    def _request_of_key(self, cache_key: str) -> str | None:
        if cache_key not in self.headers:
            return None
        old = self.headers[cache_key]["recipe"]
        upstream = {role: self._stored_request(source) for role, source in old["upstream"].items()}
        return _request(old, upstream)


def _is_release(version: str) -> bool:
    """Return whether a version is a release. A package from a folder or from git is the user's own code."""
    return not re.search(r"\+[0-9a-f]{8}$", version) and version not in (ABSENT, UNKNOWN)


def _request_of(recipe: Recipe) -> str:
    return _request(recipe.describe(), {role: _request_of(source) for role, source in recipe.upstream.items()})


def _request(recipe: RecipeRecord, upstream: Mapping[str, str | None]) -> str:
    """Hash what was asked for, in terms that outlast a release: without our modules' places, and without defaults."""
    asked = in_play(recipe["settings"], TABLE if "label" in recipe["settings"] else {})
    for group, defaults in {"penalty": PENALTY, "preparation": _PREPARATION, "network": TABLE, "options": {}}.items():
        if group in asked:
            asked[group] = in_play(asked[group], defaults)
    if asked.get("path", "").startswith(f"{PACKAGE.name}."):
        asked["path"] = None if "command" in asked else asked["path"].split(".")[-2:]
    settings = json.dumps([pair for pair in asked.items() if pair[0] not in ("adapter", "judge", "stage")])
    # Only the further scores of a simulation have the stage, settings and inputs of another function.
    return digest([recipe["stage"], recipe["function"].endswith("_scores"), settings, upstream])
