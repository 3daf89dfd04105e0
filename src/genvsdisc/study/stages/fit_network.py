"""The edges that differ between a table's classes, from all of its rows."""

from typing import TYPE_CHECKING

from genvsdisc.analysis.differences.edges import differing_edges
from genvsdisc.study.stages.splits import stream_of, table_of
from genvsdisc.tables.correction import corrected

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


def fit_edges(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    _, table = corrected(table_of(recipe, reader))
    edges = differing_edges(table, stream=stream_of(recipe, seed), **recipe.settings["network"])
    yield sizes[0], [dict(edge) for edge in edges]
