"""Read a user's table once, for every later job."""

from typing import TYPE_CHECKING

from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


def read(recipe: "Recipe") -> Table:
    settings = {"path" if name == "bundled" else name: value for name, value in recipe.settings.items()}
    return read_table(TableOptions.model_validate(settings | recipe.paths))


def record_table(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    yield sizes[0], [read(recipe).to_record()]
