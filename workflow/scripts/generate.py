"""Stage 1: draw each (model, p, s, n, seed), or read a table and split it.

Each function yields the records of one seed's cells, size by size, and the job stores them. It imports what it uses,
since its own code and those imports make its cache key.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genvsdisc.study.cache.key import Recipe
    from genvsdisc.study.cache.records import CellReader, Computed


def simulation(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Store each sample's checksum. Drawing it again is quicker than reading it, so the later stages do that."""
    from genvsdisc.study.stages.draws import draw

    for n in sizes:
        _, (projection, norm) = draw(recipe, seed, n, max(sizes))
        yield n, [{"projection": projection, "norm": norm}]


def kept_samples(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Store the samples themselves, for a study with ``keep_samples``."""
    from genvsdisc.study.stages.draws import samples

    for n, sample in samples(recipe, seed, sizes, reader):
        yield n, [{"X": sample.X, "y": sample.y, "weights": sample.weights, "carries": sample.carries}]


def table(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Read a table once, for every later job."""
    from genvsdisc.tables.new_rows import read_whole_table
    from genvsdisc.tables.options import TableOptions

    yield sizes[0], [read_whole_table(TableOptions.model_validate(recipe.table_options)).to_record()]


def test_set(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Read the test set as its table was read."""
    from genvsdisc.study.stages.splits import table_of
    from genvsdisc.tables.new_rows import read_test_rows
    from genvsdisc.tables.options import TableOptions

    options = TableOptions.model_validate(recipe.table_options)
    yield sizes[0], [read_test_rows(options, table_of(recipe, reader).template).to_record()]


def splits(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Store a checksum of each split's training rows."""
    from genvsdisc.study.stages.splits import draw_split

    for n in sizes:
        yield n, [{"checksum": draw_split(recipe, seed, n, reader)[2]}]


if __name__ == "__main__":
    from genvsdisc.study.execution.job import main

    main()
