"""Gather some studies' config, code, versions and published files into one file."""

import json
import os
import shutil
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from packaging.requirements import Requirement

from genvsdisc.core.own_code import ABSENT, ABSOLUTE, RELATIVE
from genvsdisc.core.source_code import PACKAGE, WORKFLOW, source_file
from genvsdisc.settings.errors import InputError
from genvsdisc.study.audit.redaction import copy_summaries
from genvsdisc.study.cache.key import file_checksum, is_local
from genvsdisc.study.config.project import Population, Study
from genvsdisc.study.config.schema import ProjectConfig
from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.publishing.folder import checksums, read_published
from genvsdisc.tables.options import as_list

_FORMATS = {".tar.gz": "gztar", ".tgz": "gztar", ".tar": "tar", ".zip": "zip"}
_README = """\
# {studies}

Made with genvsdisc {version} on Python {python}. To rerun these studies and compare with the published numbers:

    python reproduce.py

Unless your Python has the pinned versions already, that installs them into `.venv` here. Arguments go to Snakemake.

| Path | Holds |
|---|---|
| `published/` | Each study's results and its `provenance.json`. Where its table is not included, only summaries |
| `{project}/` | The config and the authors' own code. The rerun writes to `results/` there |
| `software/`, `requirements.txt` | genvsdisc and any library from a folder, and the version of each other library |
| `archive.json` | The SHA-256 of every file |
"""


def write_archive(plan: Plan, out: Path, *, tables: bool, pieces: bool) -> list[str]:
    """Write it, and return the places of the data that were left out."""
    if out.exists():
        raise InputError(f"{out} exists. Move it, or name another file with --out.")
    if pieces and not tables and (any(_tables(each.study) for each in plan.studies.values()) or _opened_files(plan)):
        raise InputError(
            "the cache can hold a copy of your data. Add --tables if they may be shared, or drop --pieces."
        )
    if outdated := [name for name, study in plan.studies.items() if not study.up_to_date]:
        raise InputError(f"an archive needs finished studies. First run {', '.join(outdated)}.")
    ending = next((ending for ending in _FORMATS if out.name.endswith(ending)), ".zip")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=".archive") as scratch:
        top = Path(scratch, "contents", out.name.removesuffix(ending) or "archive")
        left_out = _fill(top, plan, tables, pieces)
        Path(shutil.make_archive(f"{scratch}/packed", _FORMATS[ending], top.parent, top.name)).replace(out)
    return left_out


def _fill(top: Path, plan: Plan, with_tables: bool, with_cache: bool) -> list[str]:
    studies = [planned.study for planned in plan.studies.values()]
    home = studies[0].home
    own = _own_files(plan, home)
    opened = _opened_files(plan)
    # Deep enough for a file that the user's code reaches as ../lib/helper.py.
    reached = [*own, *(name.removeprefix(RELATIVE) for name in opened if name.startswith(RELATIVE))]
    root = os.path.commonpath([home, *(os.path.normpath(home / place) for place in reached)])
    project = top / "project" / home.relative_to(root)
    tables = {place: path for study in studies for place, path in _tables(study).items()}
    # What the code opens may be data too, unless `depends` lists it; and a table is data wherever it is listed.
    private = set(map(file_checksum, tables.values()))
    data = {name.partition(":")[2]: path for name, path in opened.items() if name.partition(":")[2] not in own}
    data |= tables | {place: own.pop(place) for place, path in list(own.items()) if file_checksum(path) in private}
    # A file outside the project, such as a key in the home folder, is only named.
    outside = [data.pop(place) for place in list(data) if not Path(os.path.normpath(home / place)).is_relative_to(root)]

    copies = {project / place: path for place, path in (own | (data if with_tables else {})).items()}
    for study in studies:
        names, target = read_published(study.folder)["files"], top / "published" / study.name
        if with_tables or not _tables(study):
            copies |= {target / name: study.folder / name for name in names}
        else:
            copy_summaries(study.folder, names, target)
    if with_cache:
        used = (file.path for study in plan.studies.values() for part in study.tasks for file in part.coverage.found)
        copies |= {
            project / ProjectConfig.model_fields["store"].default / path.relative_to(plan.store.root): path
            for path in used
        }
    project.mkdir(parents=True)
    for place, path in copies.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, place)
    copy_package(top / "software")
    shutil.copyfile(Path(__file__).with_name("reproduce.py"), top / "reproduce.py")

    def inside(path: Path) -> str:
        return os.path.relpath(path, top)

    absent = {} if with_tables else {inside(project / place): file_checksum(path) for place, path in data.items()}
    libraries = {name for study in plan.studies.values() for part in study.tasks for name in part.task.recipe.libraries}
    readme = _README.format(
        studies=", ".join(plan.studies),
        version=metadata.version(PACKAGE.name),
        python="{}.{}".format(*sys.version_info),
        project=inside(project),
    )
    readme += "".join(f"\nThe file `{name}` is not included. Put it there first.\n" for name in absent)
    readme += "".join(f"\nThe code also read `{path}`, which is not included.\n" for path in outside)
    (top / "README.md").write_text(readme, encoding="utf-8")
    (top / "requirements.txt").write_text("".join(f"{pin}\n" for pin in copy_libraries(libraries, top / "software")))
    (project / "config.yaml").write_text(yaml.dump(_config(plan), Dumper=_Dumper, sort_keys=False))
    programs = [inside(place) for place, path in copies.items() if path.stat().st_mode & stat.S_IXUSR]
    contents = {"project": inside(project), "files": checksums(top) | absent, "executable": programs}
    (top / "archive.json").write_text(json.dumps(contents, indent=1))
    return [*absent, *map(str, outside)]


def _loaded_files(plan: Plan) -> dict[str, Path | None]:
    """Return the files that the jobs ran or read beyond those in the cache keys, by their names in the store."""
    parts = [part for study in plan.studies.values() for part in study.tasks]
    return {
        name: plan.store.files.path(name, part.task.recipe.home)
        for part in parts
        for file in part.coverage.found
        for name, fingerprint in file.conditions.loaded
        if fingerprint != ABSENT
    }


def _opened_files(plan: Plan) -> dict[str, Path]:
    return {name: path for name, path in _loaded_files(plan).items() if path and name.startswith((RELATIVE, ABSOLUTE))}


def _own_files(plan: Plan, home: Path) -> dict[str, Path]:
    """Return the user's code and the files under `depends`, by its place from the config's folder."""
    parts = [part for study in plan.studies.values() for part in study.tasks]
    scanned = {name: source_file(name) for part in parts for name in part.task.recipe.code}
    own, opened = {}, _opened_files(plan)
    for name, path in (scanned | _loaded_files(plan)).items():
        if path is not None and name not in opened and not name.startswith(f"{PACKAGE.name}."):
            own[name if "/" in name else _module_place(name, path)] = path
    for study in (planned.study for planned in plan.studies.values()):
        for files in [
            *(model.files for model in study.populations if model.model),
            *(e.files for e in study.estimators),
        ]:
            own |= {os.path.relpath(path, home): path for path in files.values()}
    return own


def _module_place(module: str, path: Path) -> str:
    """Return a module's path as if it lay beside the config, wherever it was found."""
    packages = module.split(".") if path.name.startswith("__init__.") else module.split(".")[:-1]
    return os.path.join(*packages, path.name)


def _tables(study: Study) -> dict[str, Path]:
    tables = [] if study.simulated else study.populations
    return {_table_place(study, table, role): path for table in tables for role, path in table.files.items()}


def _table_place(study: Study, table: Population, role: str) -> str:
    named = f"{table.table}/" if len(study.populations) > len(study.config.changes()) else ""
    return f"tables/{study.name}/{named}{role}/{table.files[role].name}"


def _config(plan: Plan) -> dict[str, Any]:
    """Return the studies as they were written, with every path inside the archive."""
    studies = {}
    for name, planned in plan.studies.items():
        study = planned.study
        # Through JSON, which parts what YAML's anchors made one.
        studies[name] = written = json.loads(json.dumps(plan.project.document.values["studies"][name]))
        written.pop("output", None)
        readers = [
            (written["estimators"][estimator.key], estimator.files) for estimator in study.estimators if estimator.files
        ]
        if study.simulated:
            readers.append((written, study.populations[0].files))
        else:
            for section, table in zip(
                as_list(written["table"]), study.populations[:: len(study.config.changes())], strict=True
            ):
                section.update({role: _table_place(study, table, role) for role in table.files})
                # By default a table in a list is named after its path, which for a 10x folder has just changed.
                if isinstance(written["table"], list):
                    section.update(name=table.table, family=table.family)
        for section, files in readers:
            if files:
                section["depends"] = [os.path.relpath(path, study.home) for path in files.values()]
    return {"seed": plan.project.seed, "studies": studies}


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Our reader takes more for a number than YAML does, such as 1e4 and 08.
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if text[:1].isalpha() else "'")


_Dumper.add_representer(str, _Dumper.represent_text)


def copy_package(folder: Path) -> None:
    """Lay it out as an installation does, so that it runs from ``PYTHONPATH``."""
    unwanted = shutil.ignore_patterns("__pycache__", "packaged", ".*")
    packaged = shutil.copytree(PACKAGE, folder / PACKAGE.name, ignore=unwanted) / "packaged"
    for name in ("workflow", "profiles"):
        shutil.copytree(WORKFLOW / name, packaged / name, ignore=unwanted)
    shutil.copy(WORKFLOW / "Snakefile", packaged)
    installed = metadata.distribution(PACKAGE.name)
    about = folder / f"{PACKAGE.name}-{installed.version}.dist-info"
    about.mkdir()
    (about / "METADATA").write_text(installed.read_text("METADATA") or "", encoding="utf-8")


def copy_libraries(libraries: Iterable[str], folder: Path) -> list[str]:
    """Return ``name==version`` for these, for what this package needs, and for what they need in turn.

    One that was installed from a folder or from git is copied instead: in an index, its name may be a stranger's.
    """
    pins, queue = dict[str, metadata.Distribution](), [PACKAGE.name, *libraries]
    while queue:
        # The list also holds Python, and optional imports that are absent.
        with suppress(metadata.PackageNotFoundError):
            found = metadata.distribution(queue.pop())
            if found.name not in pins:
                pins[found.name] = found
                needed = map(Requirement, found.requires or [])
                queue += [other.name for other in needed if not other.marker or other.marker.evaluate({"extra": ""})]
    del pins[PACKAGE.name]
    # Conda builds every package from a folder.
    local = [
        name for name, found in pins.items() if is_local(found) and "conda" not in (found.read_text("INSTALLER") or "")
    ]
    for name in local:
        for file in pins.pop(name).files or []:
            if not {"..", "__pycache__"} & set(file.parts):
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(str(file.locate()), folder / file)
    return sorted((f"{name}=={found.version}" for name, found in pins.items()), key=str.lower)
