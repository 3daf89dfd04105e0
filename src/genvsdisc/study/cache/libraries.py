"""Versions of the installed packages that some code imports."""

import hashlib
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from importlib.util import find_spec

ABSENT, UNKNOWN = "absent", "unknown"
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "yaml": "PyYAML"}
# Packages whose arithmetic another one uses without our importing them.
_BENEATH = {"numba": ("llvmlite", "scipy", "numpy"), "sklearn": ("scipy", "numpy"), "scipy": ("numpy",)}
# They check settings or find and lock files, and compute nothing.
_NOT_NUMERICAL = ("pydantic", "pydantic_core", "filelock", "platformdirs")
_PYTHON = "{}.{}".format(*sys.version_info)


def library_versions(packages: Iterable[str]) -> dict[str, str]:
    names = {name for package in packages for name in (package, *_BENEATH.get(package, ()))} - set(_NOT_NUMERICAL)
    versions = dict(pair for name in names for pair in _versions(name))
    return dict(sorted(versions.items())) | {"python": _PYTHON}


def current_version(name: str) -> str:
    """The version here and now of one entry of ``library_versions``."""
    return _PYTHON if name == "python" else _versions(name)[0][1]


@cache
def _versions(package: str) -> tuple[tuple[str, str], ...]:
    try:
        return (_version(_DISTRIBUTIONS.get(package, package)),)
    except metadata.PackageNotFoundError:
        owners = metadata.packages_distributions().get(package, []) if find_spec(package) else []
        return tuple(map(_version, owners)) or ((package, UNKNOWN if find_spec(package) else ABSENT),)


def is_local(distribution: metadata.Distribution) -> bool:
    """Return whether it was installed from a folder or from git."""
    return any(kind in (distribution.read_text("direct_url.json") or "") for kind in ("dir_info", "vcs_info"))


def _version(name: str) -> tuple[str, str]:
    distribution = metadata.distribution(name)
    version = distribution.version
    # Such a package can change and keep its number.
    if is_local(distribution):
        sources = sorted(
            line for line in (distribution.read_text("RECORD") or "").splitlines() if re.search(r"\.(py|so),", line)
        )
        version += "+" + hashlib.sha256("".join(sources).encode()).hexdigest()[:8]
    return name, version
