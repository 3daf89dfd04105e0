"""results/index.html: which studies it shows, whether it is up to date, and the writing of it."""

from genvsdisc.core.scratch import locked
from genvsdisc.settings.folders import RESULTS
from genvsdisc.study.cache.key import digest
from genvsdisc.study.execution.job import Worker
from genvsdisc.study.publishing.folder import Index, is_published, is_unaltered, publishing, read_published


def shown_studies(index: Index) -> list[str]:
    """Return the studies whose published files are up to date."""
    return [
        name
        for name, key in index.studies.items()
        if read_published(RESULTS / name)["key"] == key and is_unaltered(RESULTS / name, "headline.json")
    ]


def index_key(index: Index, shown: list[str]) -> str:
    studies = [(name, index.studies[name], read_published(RESULTS / name)["pieces"]) for name in shown]
    return digest([studies, index.key], 32)


def is_current(index: Index) -> bool:
    return is_published(RESULTS, index_key(index, shown_studies(index)), "")


def refresh_index(worker: Worker, index: Index, writer: str = "") -> None:
    from genvsdisc.report.index import write_index

    # Of two studies that finish together, the second to write must see the first.
    with locked(RESULTS / ".index.lock"):
        shown = shown_studies(index)
        with publishing(RESULTS, index_key(index, shown), "", worker.notes.append, writer=writer) as staging:
            write_index({name: RESULTS / name for name in shown}, staging / "index.html")
            worker.guard.check()
