"""The records of where numbers came from: a recipe, the header of a cache file, and provenance.json."""

from typing import Any, TypedDict


class RecipeRecord(TypedDict):
    """What a cache key hashes. ``upstream`` holds cache keys, by role."""

    stage: str
    function: str
    settings: dict[str, Any]
    code: dict[str, str]
    libraries: dict[str, str]
    inputs: dict[str, str]
    upstream: dict[str, str]


class Adopted(TypedDict):
    """The evidence for carrying cells over from the cache key ``source``, which may have adopted them ``before``."""

    source: str
    on: str
    release: str
    across: list[str]
    recomputed: list[dict[str, int]]
    tolerance: float
    before: "Adopted | None"


class Origin(TypedDict, total=False):
    """When and where a cache file was computed, and the further files that its job ``loaded``. Early ones lack some."""

    created: str
    host: str
    platform: str
    blas: str
    cpu: str
    release: str
    loaded: list[tuple[str, str]]
    adopted: Adopted


class Header(Origin, total=False):
    """A cache file's header.json. It is empty for a cache file that cannot be read."""

    format: int
    lineage: str
    recipe: RecipeRecord
    cells: list[dict[str, list[int]]]
    failed: bool
    retry: bool
    timeout: float | None


class FileUsed(Origin):
    file: str
    stage: str
    kind: str
    scenario: dict[str, Any]
    estimator: str | None
    cells: int
    sha256: str


class Commit(TypedDict):
    commit: str | None
    dirty: bool | None


class Provenance(TypedDict, total=False):
    """docs/caching.md describes each key. It is empty for results that no run made."""

    format: int
    study: str
    created: str
    version: str
    blas: str
    platform: str
    git: Commit
    package_git: Commit
    directory: str
    program: list[str]
    overrides: dict[str, Any]
    config_files: list[str]
    config: dict[str, Any]
    metrics: list[dict[str, Any]]
    libraries: dict[str, str]
    code: dict[str, str]
    inputs: dict[str, str]
    pieces: list[FileUsed]
    described: dict[str, Any]
    published: dict[str, str]
