"""``genvsdisc.run`` and ``genvsdisc.compare``: the workflow, from Python."""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np

from genvsdisc.api.inputs import as_file
from genvsdisc.api.results import Answer, Results, load
from genvsdisc.cli.workflow import run_quietly
from genvsdisc.core.own_code import passing_imports
from genvsdisc.settings.errors import InputError, require, say
from genvsdisc.study.compare.setup import prepare
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.config.schema import Choices
from genvsdisc.study.publishing.folder import write_config
from genvsdisc.tables.options import PATHS, TableOptions


def run(
    config: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    studies: str | Iterable[str] | None = None,
    *,
    cores: int | None = None,
    directory: str | os.PathLike[str] = ".",
    recompute: str | None = None,
    profile: str | None = None,
    progress: bool = True,
) -> Results:
    """Run the studies of a config, and return what they published. Only what the cache lacks is computed.

    Parameters
    ----------
    config : path or dict, optional
        A config file, looked for in ``directory`` and then in the current folder; or its content. The default is
        the ``config.yaml`` of ``directory``. A dict is saved there as ``genvsdisc-<studies>.yaml``, which the command
        line can run too.
    studies : str or list of str, optional
        The studies to run. The default is all.
    cores : int, optional
        The default is all that are available.
    directory : path
        The project's folder, in which ``results/`` is made.
    recompute : {"generate", "fit", "evaluate", "aggregate", "failed"}, optional
        Make this stage again although it is cached, or only the fits that failed.
    profile : str, optional
        The folder of a Snakemake profile, to run on a cluster.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    dict of str to Study
        By the studies' names.

    Raises
    ------
    InputError
        With the message that the command line gives.

    Examples
    --------
    >>> import genvsdisc
    >>> estimators = {"means": {"method": "thresholded_means"}, "logistic": {"method": "logistic"}}
    >>> tiny = {"model": "isotropic", "p": 20, "s": 4, "n": [20, 40], "seeds": 5, "estimators": estimators}
    >>> results = genvsdisc.run({"studies": {"tiny": tiny}}, progress=False)
    >>> len(results["tiny"].metrics)
    20
    """
    home = Path(directory).expanduser().absolute()
    file = _saved(config, home) if isinstance(config, Mapping) else Path(config or home / "config.yaml").expanduser()
    file = home / file if (home / file).exists() else file.absolute()
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {home} ({error.strerror}). Choose another directory.") from None
    with chdir(home), passing_imports():
        folders = {name: study.folder.absolute() for name, study in load_project([file]).studies.items()}
    names = list(folders) if studies is None else [studies] if isinstance(studies, str) else list(studies)
    require(names, folders, "the config has no study")
    if names:
        settings = [] if recompute is None else ["--config", f"recompute={recompute}"]
        targets = [] if studies is None else ["--", *names]
        run_quietly(file, home, cores, profile, sys.stdout if progress else None, *settings, *targets)
    return Results({name: load(folders[name]) for name in names})


def _saved(config: Mapping[str, Any], home: Path) -> Path:
    """Save the config in a file named by its content, so that provenance can always name it."""
    try:
        plain = json.loads(json.dumps(config, default=_plain))
    except TypeError as error:
        raise InputError(f"the config cannot be written as YAML: {error}.") from None
    names = "-".join(plain["studies"]) if isinstance(plain.get("studies"), dict) else "config"
    path = home / "genvsdisc-{}.yaml".format(re.sub(r"[^\w.+-]", "_", names)[:60])
    write_config(path, "Written by genvsdisc.run. An edited copy is set aside at the next call.", plain, say)
    return path


def _plain(value: Any) -> Any:
    """Return the value, with a function or class replaced by its import path."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if callable(value) and hasattr(value, "__qualname__"):
        if value.__module__ == "__main__" or not value.__qualname__.isidentifier():
            raise InputError(
                f"{value.__name__} is not defined in a module, so jobs cannot import it and the cache cannot see an "
                f"edit. Put it in a file beside the config (in a notebook: %%writefile mine.py), and write "
                f"'mine.{value.__name__}'."
            )
        return f"{value.__module__}.{value.__qualname__}"
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range | Mapping):
        return list(value) if isinstance(value, range) else dict(value)
    raise InputError(
        f"the config holds {value!r:.80}. Give numbers, text, lists and dicts; name a classifier by its import path, "
        "with its settings under `options`."
    )


def compare(
    table: Any,
    label: str,
    out: str | os.PathLike[str] = "results/compare",
    *,
    cores: int | None = None,
    profile: str | None = None,
    progress: bool = True,
    **options: Any,
) -> Answer:
    """Return which approach suits a table, and what differs between its classes. It is ``genvsdisc compare``.

    Parameters
    ----------
    table : DataFrame, AnnData or path
        A DataFrame or an AnnData is copied to ``out/from_python/``. A DataFrame's index names its rows.
    label : str
        The column that holds the class: of the table, of ``obs``, or of the sample sheet.
    out : path
        The folder for the report, its tables and the cache.
    cores : int, optional
        The default is all that are available.
    profile : str, optional
        The folder of a Snakemake profile, to run on a cluster.
    progress : bool
        Whether to say what was read, and to show a progress bar.
    **options
        Any flag of ``genvsdisc compare``, with ``_`` for ``-``, such as ``repeats=20``, ``log=True`` or
        ``drop=["site", "date"]``. ``samples``, ``test`` and ``test_samples`` may be DataFrames too.

    Returns
    -------
    Answer
        The verdict, the features that differ, and the final fits.

    Raises
    ------
    InputError
        With the message that the command line gives.

    Examples
    --------
    >>> import genvsdisc
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> answer = genvsdisc.compare(flowers, label="target", out="iris", repeats=4, train_size=60, progress=False)
    >>> answer.verdict["samples"]
    150
    """
    known = [*TableOptions.model_fields.keys() - {"path", "label"}, *Choices.model_fields]
    require(options, sorted(known), "compare has no option")
    folder = Path(out).expanduser().absolute()
    given = {name: value for name, value in options.items() if value is not None} | {"path": table, "label": label}
    for name, value in given.items():
        if name in PATHS:
            given[name] = as_file(
                value, folder / "from_python", "table" if name == "path" else name, given.get("layer")
            )
        elif hasattr(value, "tolist") or isinstance(value, range):
            given[name] = np.asarray(value).tolist()
    # A column of truth values is read as the words true and false.
    for name in given.keys() & {"positive", "classes"}:
        words = [
            str(value).lower() if isinstance(value, bool) else value for value in np.array(given[name], object).flat
        ]
        given[name] = words if name == "classes" else words[0]
    with passing_imports():
        config = prepare(given, folder, say if progress else lambda *lines: None)
    run_quietly(config, folder, cores, profile, sys.stdout if progress else None)
    return Answer(folder)
