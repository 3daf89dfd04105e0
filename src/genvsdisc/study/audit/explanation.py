"""Where a published file came from, in words, and whether it is still current."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from genvsdisc.core.provenance import FileUsed, Provenance
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.key import file_checksum
from genvsdisc.study.config.document import read_document
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.planning.plan import make_plan
from genvsdisc.study.publishing.folder import is_unaltered, read_published
from genvsdisc.tables.options import TableOptions, as_list


def explain_file(file: Path) -> tuple[str, bool]:
    """The explanation, and whether the file is as it was published."""
    if not file.is_file():
        raise InputError(f"there is no file {file}. Name a published one, such as results/figure2/metrics.csv.")
    file = file.resolve()
    for folder in file.parents[:2]:
        name = str(file.relative_to(folder))
        if (published := read_published(folder)["files"].get(name)) is not None:
            break
    else:
        raise InputError(f"{file} is not a file that genvsdisc published here. Name one inside a study's folder.")
    unaltered = file_checksum(file) == published
    state = "as it was published" if unaltered else "ALTERED since it was published; run the workflow to restore it"
    lines = [f"{file}", f"File:       {state} (sha256 {published})"]
    if "provenance.json" not in read_published(folder)["files"]:
        lines.append("Made from:  the published tables of the studies that it lists; explain one of those.")
    elif not is_unaltered(folder, "provenance.json"):
        raise InputError(f"{folder / 'provenance.json'} is missing or altered. Run the workflow to restore it.")
    else:
        record = json.loads((folder / "provenance.json").read_bytes())
        lines += [f"Current:    {_currency(record, folder)}", *_origins(record)]
    return "\n".join(lines), unaltered


def _currency(record: Provenance, folder: Path) -> str:
    try:
        with chdir(folder / record["directory"]):
            project = load_project([Path(file) for file in record["config_files"]], record["overrides"])
            study = project.studies.get(record["study"])
            if study is None or study.folder.resolve() != folder:
                return "NO: the config no longer publishes a study in this folder"
            planned = make_plan(project, [study.name]).studies[study.name]
    except (InputError, OSError) as error:
        return f"unknown, since its config cannot be read: {error}"
    if planned.up_to_date:
        return "yes, the config, code and libraries are unchanged"
    if planned.key == read_published(folder)["key"]:
        return "NO: the config and code are unchanged, but cached cells or published files are not; run it again"
    return "NO: the config, code or libraries now differ; `genvsdisc plan` says how"


def refuse_stale_fits(folder: Path) -> None:
    """Raise if the config behind a folder's final fits now names other data, as after a rerun that was interrupted.

    Code plays no part, since stored fits outlive a release. Nor does a config or a table that is not at hand.
    """
    # One of a study's several tables is published in a folder below the study's.
    top = folder if (folder / "provenance.json").is_file() else folder.resolve().parent
    change = None
    with suppress(OSError, LookupError, TypeError, ValueError, InputError):
        record = json.loads((top / "provenance.json").read_bytes())
        if top == folder or f"{folder.resolve().name}/verdict.json" in record["published"]:
            change = next(_changes_to_tables(record, top / record["directory"]), None)
    if change:
        raise InputError(
            f"the fits in {folder} are out of date: {change} since they were made. Run compare, or the study, again "
            "to its end. To use the old fits all the same, copy final_fits.npz into a folder of its own."
        )


def _changes_to_tables(record: Any, home: Path) -> Iterator[str]:
    def tables(config: Any) -> list[TableOptions]:
        written, known = as_list(config["studies"][record["study"]]["table"]), TableOptions.model_fields.keys()
        return [TableOptions(**{key: table[key] for key in table.keys() & known}) for table in written]

    files = [home / file for file in record["config_files"]]
    search = {folder.resolve() for folder in (home, *(file.parent for file in files))}
    for now, then in zip(
        tables(read_document(files, record["overrides"]).values), tables(record["config"]), strict=False
    ):
        if now.reading() | now.preparation() != then.reading() | then.preparation():
            yield "the table's options have changed"
        for path in (start / Path(name).expanduser() for name in now.all_files(search).values() for start in search):
            if path.is_file() and file_checksum(path) not in record["inputs"].values():
                yield f"the table {path.resolve()} is new or has changed"


def _origins(record: Provenance) -> list[str]:
    lines = [
        f"Study:      {record['study']}, published {record['created']} by genvsdisc {record['version']}",
        f"Config:     {', '.join(record['config_files'])}"
        + "".join(f" --config {key}={value}" for key, value in record["overrides"].items()),
        f"            {json.dumps(record['config'], ensure_ascii=False)}",
    ]
    for title, git in (("Commit:", record["git"]), ("Package:", record["package_git"])):
        if git["commit"]:
            lines.append(f"{title:12}{git['commit']}{', with uncommitted changes' if git['dirty'] else ''}")
    libraries = ", ".join(f"{name} {version}" for name, version in record["libraries"].items())
    lines.append(f"Libraries:  {libraries}; BLAS {record['blas']}")
    lines.append(f"Code:       {len(record['code'])} modules, with their fingerprints in provenance.json")
    lines += [f"Input:      {path} (sha256 {checksum})" for path, checksum in record["inputs"].items()]
    return [*lines, *_cells(record["pieces"])]


def _cells(files: list[FileUsed]) -> Iterator[str]:
    computed: Counter[tuple[str, ...]] = Counter()
    carried: Counter[tuple[str, str]] = Counter()
    for file in files:
        what = " of ".join(filter(None, [file["kind"], file["estimator"]]))
        computed[file["stage"], what, file["created"][:10], file["host"]] += file["cells"]
        if adopted := file.get("adopted"):
            scenario = "".join(f", {key} = {value}" for key, value in file["scenario"].items())
            evidence = (
                f"adopted {adopted['on'][:10]} from {adopted['source']}, after {len(adopted['recomputed'])} recomputed "
                f"cells agreed to {adopted['tolerance']:g}. Between the two: {'; '.join(adopted['across'])}"
            )
            carried[what + scenario, evidence] += file["cells"]
    for (stage, what, day, host), count in computed.items():
        yield f"{stage.capitalize() + ':':12}{count:,} cells ({what}), computed {day} on {host}"
    loaded = {name for file in files for name, _ in file.get("loaded", [])}
    if own := sorted(name for name in loaded if not name.startswith("genvsdisc.")):
        yield f"Also used:  {', '.join(own)}"
    yield from (f"Adopted:    {count:,} cells ({what}), {evidence}" for (what, evidence), count in carried.items())
