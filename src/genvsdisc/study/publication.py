"""All that decides a study's published files, beside its cells."""

from pathlib import Path

from genvsdisc.source_code import PACKAGE
from genvsdisc.study.needs import Cookbook, Need
from genvsdisc.study.project import Study
from genvsdisc.study.recipe import Recipe, digest, file_checksum

AGGREGATE = "genvsdisc.study.aggregate.aggregate"
INDEX = "genvsdisc.study.index_page.publish_index"


def page_recipe(function: str, cookbook: Cookbook) -> Recipe:
    """The code, libraries and templates behind a function that publishes."""
    found = (path for path in sorted((PACKAGE / "report").rglob("*")) if path.is_file() and path.name[0] != ".")
    files: dict[str, Path] = {str(path.relative_to(PACKAGE)): path for path in found if "__pycache__" not in path.parts}
    templates = {name: path for name, path in files.items() if path.suffix != ".py"}
    inputs = {name: file_checksum(path) for name, path in templates.items()}
    paths = {name: str(path) for name, path in templates.items()}
    return Recipe("aggregate", function, {}, *cookbook.code(function), inputs=inputs, paths=paths)


def publication_key(study: Study, needs: list[Need], cookbook: Cookbook) -> str:
    config = {key: value for key, value in study.resolved.items() if key != "seeds_per_job"}
    lineages = [recipe.lineage for recipe in (page_recipe(AGGREGATE, cookbook), *(need.recipe for need in needs))]
    return digest([study.name, config, lineages], 32)
