"""``genvsdisc.run``: the studies of a config."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

import yaml

from genvsdisc.api.results import Results, load
from genvsdisc.api.workflow import run_workflow
from genvsdisc.cli.workflow import quiet_run
from genvsdisc.core.own_code import passing_imports
from genvsdisc.settings.errors import InputError, say, suggest
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.publishing.folder import write_config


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
    for name in names:
        if name not in folders:
            raise InputError(f"the config has no study {name!r}. {suggest(name, folders)}")
    if names:
        settings = [] if recompute is None else ["--config", f"recompute={recompute}"]
        targets = [] if studies is None else ["--", *names]
        run_workflow([*quiet_run(file, home, cores, profile), *settings, *targets], cores, progress)
    return Results({name: load(folders[name]) for name in names})


def _saved(config: Mapping[str, Any], home: Path) -> Path:
    """In a file, so that provenance can name it. Other studies get another file, and these stay explained."""
    try:
        plain = json.loads(json.dumps(config, default=_plain))
    except TypeError as error:
        raise InputError(f"the config cannot be written as YAML: {error}.") from None
    names = "-".join(plain["studies"]) if isinstance(plain.get("studies"), dict) else "config"
    path = home / "genvsdisc-{}.yaml".format(re.sub(r"[^\w.+-]", "_", names)[:60])
    text = "# Written by genvsdisc.run. An edited copy is set aside at the next call.\n"
    text += yaml.safe_dump(plain, sort_keys=False, default_flow_style=None, allow_unicode=True)
    try:
        home.mkdir(parents=True, exist_ok=True)
        write_config(path, text, say)
    except OSError as error:
        raise InputError(f"cannot write to {home} ({error.strerror}). Choose another directory.") from None
    return path


def _plain(value: Any) -> Any:
    """A function or class stands for its import path."""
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
