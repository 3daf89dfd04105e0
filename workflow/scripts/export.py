"""Write cached cells as Parquet files, for rules of your own."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from genvsdisc.study.execution.job import Worker
    from genvsdisc.study.planning.tasks import Task


def coefficients(worker: "Worker", fits: "list[Task]", out: Path) -> None:
    """Write every fit's estimated difference, with a row for each term."""
    from genvsdisc.study.audit.export import write_coefficients

    write_coefficients(fits, worker.store, out)


def sample(worker: "Worker", fits: "list[Task]", cell: dict[str, Any], out: Path) -> None:
    """Write one cell's rows."""
    from genvsdisc.report.table_files import write_file
    from genvsdisc.study.audit.export import sample_frame
    from genvsdisc.study.cache.records import CellReader

    write_file(sample_frame(fits[0], cell["n"], cell["seed"], CellReader(worker.store)), out)


if __name__ == "__main__":
    from genvsdisc.study.execution.job import main

    main()
