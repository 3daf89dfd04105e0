"""All that decides a study's published files, beside its cells."""

from pathlib import Path
from typing import TYPE_CHECKING

from genvsdisc.core.source_code import PACKAGE
from genvsdisc.study.cache.recipe import Recipe, digest, file_checksum
from genvsdisc.study.config.project import Study
from genvsdisc.study.config.schema import TableConfig
from genvsdisc.study.execution.descriptions import IndexDescription
from genvsdisc.study.planning.recipes import Task
from genvsdisc.study.planning.tasks import Planner

if TYPE_CHECKING:
    from genvsdisc.study.planning.plan import Plan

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


def index_description(plan: "Plan") -> IndexDescription:
    """The index may show any study of the config that publishes in results/, planned or not."""
    keys = {}
    for name, study in plan.project.studies.items():
        if study.config.output is None:
            planned = plan.studies.get(name)
            keys[name] = planned.key if planned else publication_key(study, plan.planner.tasks(study), plan.planner)
    return {"lineage": page_recipe(INDEX, plan.planner).lineage, "studies": keys}


def foreseen_files(study: Study) -> list[str]:
    """Files that a study is sure to publish, beside those that the rule ``aggregate`` names."""
    tables = ["bounds.csv", "bounds.parquet"] if study.simulated else []
    tables += ["features.csv", "features.parquet", "verdict.json"] if isinstance(study.config, TableConfig) else []
    return [*tables, "ratios.csv", "ratios.parquet", "figures/error.png", "figures/error.pdf"]
