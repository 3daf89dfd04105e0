"""Read a user's table once, for every later job."""

from typing import TYPE_CHECKING

from genvsdisc.study.stages.splits import table_of
from genvsdisc.tables.new_rows import read_test_rows
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


def _options(recipe: "Recipe") -> TableOptions:
    settings = {"path" if name == "bundled" else name: value for name, value in recipe.settings.items()}
    return TableOptions.model_validate(settings | recipe.paths)


def read(recipe: "Recipe") -> Table:
    return read_table(_options(recipe))


def record_table(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    yield sizes[0], [read(recipe).to_record()]


def record_test(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """The rows kept apart, from the table's own files or from others."""
    yield sizes[0], [read_test_rows(_options(recipe), table_of(recipe, reader).template).to_record()]
