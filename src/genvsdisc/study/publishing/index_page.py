"""The job that writes results/index.html."""

from pathlib import Path
from typing import Any

from genvsdisc.report.index import write_index
from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.publishing.folder import publishing


def publish_index(job: dict[str, Any], recipes: dict[str, Recipe], guard: Guard, progress: Path) -> None:
    index = job["index"]
    with publishing(Path(index["folder"]), index["key"], "") as staging:
        # The page's links are relative, and it is about to move up beside the studies.
        links = {name: staging / name for name in index["studies"]}
        for name, link in links.items():
            link.symlink_to(Path("..", name))
        write_index(links, staging / "index.html")
        for link in links.values():
            link.unlink()
        guard.check()
