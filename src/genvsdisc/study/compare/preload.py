"""Store a table that the caller has just read, so that neither the plan nor a job reads the file again."""

from contextlib import chdir
from pathlib import Path

from genvsdisc.study.cache.machine import machine
from genvsdisc.study.cache.records import RecordWriter
from genvsdisc.study.cache.store import Store
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.planning.recipes import ONE_CELL
from genvsdisc.study.planning.tasks import Planner
from genvsdisc.tables.table import Table


def store_table(table: Table, checksums: dict[str, str], config: Path) -> None:
    """``config`` has the table's study alone, and runs in its own folder. ``checksums`` are from before the read."""
    with chdir(config.parent):
        project = load_project([config])
        (study,) = project.studies.values()
        store, recipe = Store(project.store), Planner(project.seed).tasks(study)[0].recipe
        if recipe.inputs == checksums and store.cover(recipe, ONE_CELL).missing:
            writer = RecordWriter()
            writer.add(0, 0, [table.to_record()])
            store.write(recipe, writer.cells, writer.members(), machine())
