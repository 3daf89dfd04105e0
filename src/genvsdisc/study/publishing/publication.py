"""All that decides a study's published files, beside its cells."""

from pathlib import Path

from genvsdisc.core.source_code import PACKAGE
from genvsdisc.study.cache.recipe import Recipe, digest, file_checksum
from genvsdisc.study.config.project import Study
from genvsdisc.study.planning.tasks import Planner, Task

AGGREGATE = "genvsdisc.study.publishing.aggregate.aggregate"
INDEX = "genvsdisc.study.publishing.index_page.publish_index"


def page_recipe(function: str, planner: Planner) -> Recipe:
    """The code, libraries and templates behind a function that publishes."""
    found = (path for path in sorted((PACKAGE / "report").rglob("*")) if path.is_file() and path.name[0] != ".")
    files: dict[str, Path] = {str(path.relative_to(PACKAGE)): path for path in found if "__pycache__" not in path.parts}
    templates = {name: path for name, path in files.items() if path.suffix != ".py"}
    inputs = {name: file_checksum(path) for name, path in templates.items()}
    paths = {name: str(path) for name, path in templates.items()}
    return Recipe("aggregate", function, {}, *planner.code(function), inputs=inputs, paths=paths)


def publication_key(study: Study, tasks: list[Task], planner: Planner) -> str:
    config = {key: value for key, value in study.resolved.items() if key != "seeds_per_job"}
    lineages = [recipe.lineage for recipe in (page_recipe(AGGREGATE, planner), *(task.recipe for task in tasks))]
    return digest([study.name, config, lineages], 32)
