"""``genvsdisc.compare``: one table."""

import os
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator

from genvsdisc.api.inputs import as_file
from genvsdisc.api.results import Answer
from genvsdisc.api.workflow import run_workflow
from genvsdisc.cli.workflow import quiet_run
from genvsdisc.core.own_code import passing_imports
from genvsdisc.settings.errors import InputError, say, suggest
from genvsdisc.study.compare.setup import Choices, prepare
from genvsdisc.study.config.document import MisplacedError, validate
from genvsdisc.tables.options import PATHS, Name, TableOptions


class _Choices(BaseModel):
    """The types that the command line would give to the fields of ``Choices``."""

    train_size: Annotated[list[int], BeforeValidator(lambda sizes: np.ravel(sizes).tolist())] = []
    repeats: int | None = None
    seed: int = 0
    metric: str | None = None
    positive: Name | None = None
    margin: float | None = None
    prevalence: float | None = None
    threshold: float | None = None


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
    """Which approach suits a table, and what differs between its classes. It is ``genvsdisc compare``.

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
    known = [*TableOptions.model_fields.keys() - {"path", "label"}, *_Choices.model_fields]
    for name in options:
        if name not in known:
            raise InputError(f"compare has no option {name!r}. {suggest(name, sorted(known))}")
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
    chosen = {name: given.pop(name) for name in _Choices.model_fields if name in given}
    try:
        study, settings = dict(validate(_Choices, chosen)), validate(TableOptions, given)
    except MisplacedError as error:
        raise InputError("".join(f"{name}: " for name in error.place[:1]) + str(error)) from None
    choices = Choices(sorted(set(study.pop("train_size"))), **study)
    with passing_imports():
        config = prepare(settings, choices, folder, say if progress else lambda *lines: None)
    run_workflow(quiet_run(config, folder, cores, profile), cores, progress)
    return Answer(folder)
