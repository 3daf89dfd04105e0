"""The commands that rescue, examine or hand over cached work. Each imports its work when called."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from genvsdisc.cli.project import ConfigFiles, Directory, Overrides, Studies, open_project
from genvsdisc.cli.workflow import workflow_root
from genvsdisc.settings.errors import say

Study = Annotated[str | None, typer.Argument(help="Needed where the config has several.")]
Features = Annotated[int | None, typer.Option(help="Needed where p is swept.")]
Sparsity = Annotated[int | None, typer.Option(help="Needed where s is swept.")]
Size = Annotated[int | None, typer.Option("--n", "--train-size", help="Needed where n is swept.")]
Params = Annotated[list[str] | None, typer.Option(help="NAME=VALUE of a swept setting.")]


def _chosen(p: int | None, s: int | None, n: int | None, params: list[str] | None) -> dict[str, str]:
    chosen = {name: str(value) for name, value in {"p": p, "s": s, "n": n}.items() if value is not None}
    return chosen | dict(setting.partition("=")[::2] for setting in params or [])


def _one_thread() -> None:
    # As in a job, so that BLAS adds in the same order.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def export(
    study: Study = None,
    p: Features = None,
    s: Sparsity = None,
    n: Size = None,
    seed: int = 0,
    param: Params = None,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")] = Path("export"),
    configfile: ConfigFiles = None,
    directory: Directory = Path(),
    config: Overrides = None,
) -> None:
    """Write one cell's data set, truth and fitted parameters."""
    from genvsdisc.study.audit.export import export_cell

    out = out.absolute()
    export_cell(open_project(configfile, directory, config), study, _chosen(p, s, n, param), seed, out)
    say(f"Wrote {', '.join(sorted(path.name for path in out.iterdir()))} in {out}")


def debug(
    study: Study = None,
    estimator: Annotated[str | None, typer.Option(help="Its label. Needed where there are several.")] = None,
    p: Features = None,
    s: Sparsity = None,
    n: Size = None,
    seed: int = 0,
    param: Params = None,
    configfile: ConfigFiles = None,
    directory: Directory = Path(),
    config: Overrides = None,
) -> None:
    """Make one fit in the foreground, with its traceback. Nothing is stored."""
    _one_thread()
    from genvsdisc.study.audit.debugging import debug_fit

    worked = debug_fit(open_project(configfile, directory, config), study, estimator, _chosen(p, s, n, param), seed)
    raise typer.Exit(0 if worked else 1)


def verify(
    studies: Studies = None,
    cells: Annotated[int, typer.Option(min=1, help="Cells to recompute per study, stage and estimator.")] = 3,
    seed: Annotated[int | None, typer.Option(help="Picks the cells; by default they differ each time.")] = None,
    against: Annotated[Path | None, typer.Option(help="A results folder whose tables and verdicts must agree.")] = None,
    configfile: ConfigFiles = None,
    directory: Directory = Path(),
    config: Overrides = None,
) -> None:
    """Check the cached and published files, then recompute a sample of its cells and compare."""
    _one_thread()
    from genvsdisc.study.audit.verification import compare_published, verify_cells
    from genvsdisc.study.planning.plan import make_plan

    others = against and against.absolute()
    plan = make_plan(open_project(configfile, directory, config), studies or ())
    checked, problems = verify_cells(plan, cells, seed)
    problems += compare_published(plan, others) if others else []
    say(*problems, f"Recomputed {checked} cells: {len(problems) or 'no'} problem{'s' * (len(problems) != 1)}.")
    raise typer.Exit(1 if problems else 0)


def adopt(
    studies: Studies = None,
    cells: Annotated[int, typer.Option(min=1, help="Cells to recompute per scenario, stage and estimator.")] = 5,
    configfile: ConfigFiles = None,
    directory: Directory = Path(),
    config: Overrides = None,
) -> None:
    """After an upgrade: keep the cached cells, where a recomputed sample of them agrees."""
    _one_thread()
    from genvsdisc.study.audit import adoption
    from genvsdisc.study.planning.plan import make_plan
    from genvsdisc.study.planning.reasons import plan_rows

    project = open_project(configfile, directory, config)
    kept: Counter[str] = Counter()
    recomputed = refused = 0
    for outcome in adoption.adopt(make_plan(project, studies or ()), cells):
        stage = outcome.task.recipe.stage
        if not outcome.refusal:
            kept[stage] += outcome.cells
            recomputed += outcome.recomputed * (stage == "fit")
        elif stage == "fit":
            refused += outcome.cells
            say(f"Not adopted: {outcome.study}, {outcome.cells:,} {outcome.task}: {outcome.refusal}.")
    if kept:
        others = kept["generate"] + kept["evaluate"]
        say(f"Adopted {kept['fit']:,} fits, of which {recomputed:,} were recomputed and agreed.")
        say(f"Adopted {others:,} cells of data and of errors in the same way.")
    elif not refused:
        say("Nothing to adopt: no cell is due to an upgrade alone. An edit to your code or table is never crossed.")
    due = sum(row.to_compute for row in plan_rows(make_plan(project, studies or ())))
    say(f"{due:,} fits are left to compute." + " Run the workflow to publish." * bool(kept or due))
    raise typer.Exit(1 if refused and due else 0)


def archive(
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .zip or .tar.gz file.")],
    studies: Studies = None,
    tables: Annotated[
        bool, typer.Option("--tables", help="Include your data, and results that show single rows.")
    ] = False,
    pieces: Annotated[
        bool, typer.Option("--pieces", help="Include the cache, so that a rerun only samples it.")
    ] = False,
    configfile: ConfigFiles = None,
    directory: Directory = Path(),
    config: Overrides = None,
) -> None:
    """Write one file from which a stranger reruns and verifies the studies."""
    from genvsdisc.study.archive.packing import write_archive
    from genvsdisc.study.planning.plan import make_plan

    out = out.absolute()
    plan = make_plan(open_project(configfile, directory, config), studies or ())
    for place in (left_out := write_archive(plan, out, workflow_root(), tables=tables, pieces=pieces)):
        say(f"Left out {place}, which a reader will need.")
    if left_out and not tables:
        say("--tables adds the project's data, and the pages and fits that show single rows. A rerun makes those too.")
    say(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB). Unpacked, `python reproduce.py` reruns and verifies it.")
