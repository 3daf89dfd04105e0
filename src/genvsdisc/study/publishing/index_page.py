"""Writing results/index.html."""

from collections.abc import Callable
from pathlib import Path

from genvsdisc.settings.folders import INDEX_FILES, RESULTS
from genvsdisc.study.cache.locks import locked
from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.execution.descriptions import IndexDescription, IndexJob, Outcome
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.publishing.folder import publishing
from genvsdisc.study.publishing.index import index_key, is_current, shown_studies


def publish_index(job: IndexJob, recipes: dict[str, Recipe], guard: Guard, progress: Path) -> Outcome:
    """The last study to be published has usually left it current, and then pandas need not be loaded."""
    lines: list[str] = []
    if not is_current(job["index"]):
        write_index_page(job["index"], guard, lines.append)
    return Outcome([RESULTS / name for name in INDEX_FILES], lines)


def write_index_page(index: IndexDescription, guard: Guard, say: Callable[[str], None], writer: str = "") -> None:
    from genvsdisc.report.index import write_index

    # Of two studies that finish together, the second to write must see the first.
    with locked(RESULTS / ".index.lock"):
        shown = shown_studies(index)
        with publishing(RESULTS, index_key(index, shown), "", say, writer=writer) as staging:
            write_index({name: RESULTS / name for name in shown}, staging / "index.html")
            guard.check()
