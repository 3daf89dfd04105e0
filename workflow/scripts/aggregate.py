"""Stage 4: turn a study's cells into its tables, figures, page and provenance.

Each function does one job, and returns the files that it wrote. It imports what it uses, since its own code and those
imports decide when a study is published again.
"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genvsdisc.study.execution.job import Worker
    from genvsdisc.study.publishing.folder import Index, Publication


def tables(worker: "Worker", publication: "Publication", handover: Path, names: tuple[str, ...]) -> list[Path]:
    """Write the files of some of a study's tables, for ``study`` to publish."""
    from genvsdisc.study.publishing.results import Gathered

    gathered = Gathered(worker, publication)
    for name in names:
        gathered.write_table(name, handover)
    worker.guard.check()
    return []


def study(worker: "Worker", publication: "Publication", handover: Path) -> list[Path]:
    """Gather the cells, analyse them, and put the new files in place of the last ones."""
    from genvsdisc.report.publish import write_study
    from genvsdisc.study.publishing.folder import files_key, publishing, read_published
    from genvsdisc.study.publishing.index import refresh_index
    from genvsdisc.study.publishing.results import Gathered, write_provenance

    gathered = Gathered(worker, publication)
    folder, ours = publication.study.folder, not publication.study.config.output
    cached, inputs = files_key(file for files in gathered.sources.values() for file in files), gathered.record["inputs"]
    with publishing(folder, publication.key, cached, worker.notes.append, inputs=inputs, ours=ours) as staging:
        results = gathered.results(handover, staging)
        worker.progress(0.5)
        headline = write_study(results, staging, worker.cores)
        write_provenance(results, staging)
        worker.guard.check()
    if ours:
        # Whatever the run's target, the index must not go on showing this study's earlier findings.
        refresh_index(worker, publication.index, writer=results.name)
    worker.warnings += [f"{results.name}: {warning}" for warning in headline["warnings"]]
    worker.tell(f"Published {results.name}: {(folder / 'report.html').absolute()}")
    return [folder / name for name in read_published(folder)["files"]]


def index(worker: "Worker", wanted: "Index") -> list[Path]:
    """Link the studies' pages, and weigh the paper's claims. The last study to be published has usually done so."""
    from genvsdisc.settings.folders import INDEX_FILES, RESULTS
    from genvsdisc.study.publishing.index import is_current, refresh_index

    if not is_current(wanted):
        refresh_index(worker, wanted)
    return [RESULTS / name for name in INDEX_FILES]


if __name__ == "__main__":
    from genvsdisc.study.execution.job import main

    main()
