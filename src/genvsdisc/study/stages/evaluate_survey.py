"""The separability constants that each loss attains in a scenario."""

from typing import TYPE_CHECKING

from genvsdisc.study.stages.draws import model_of, samples
from genvsdisc.theory.survey import survey

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


def search(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    for n, sample in samples(recipe, seed, sizes, reader):
        tables = survey(model_of(recipe.upstream["data"], seed), sample) if sample.classes == 2 else {}
        yield n, [{"table": name} | row for name, rows in tables.items() for row in rows]
