"""Stage 2: fit one estimator to each sample or split.

Each function yields the records of one seed's cells, size by size, and the job stores them. It imports what it uses,
since its own code, those imports and the method's make its cache key.
"""

from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genvsdisc.study.cache.key import Recipe
    from genvsdisc.study.cache.records import CellReader, Computed


def simulation(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Draw each sample again, call the method, and store its rule and its estimate."""
    from genvsdisc.core.lazy import load
    from genvsdisc.study.stages.draws import fresh_rows, model_of, samples, stream_of
    from genvsdisc.study.stages.fitting import run_method
    from genvsdisc.study.stages.simulated_fits import stored_rule

    data, settings = recipe.upstream["data"], recipe.settings
    test, judge = fresh_rows(recipe, seed), None
    if "judge" in settings:
        # Not even the oracle knows of a shift.
        judge = load(settings["judge"])(settings["penalty"]["target"], fresh_rows(recipe, seed, shifted=False))
    for n, sample in samples(recipe, seed, sizes, reader):
        finish = partial(stored_rule, sample=sample, fresh=test, refitted=settings["penalty"]["refit"])
        yield n, [run_method(settings, sample, stream_of(data, seed), finish, judge, model_of(data, seed).difference)]


def table(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Prepare and fit each split's training rows, and store the decisions on the held-out rows."""
    from genvsdisc.study.stages.splits import splits, stream_of, table_of, training_rows
    from genvsdisc.study.stages.table_fits import fit_rows, judged

    data = recipe.upstream["data"]
    whole = table_of(data, reader)
    for n, train, test in splits(data, seed, sizes, reader):
        finish = partial(judged, held_out=whole.rows(test))
        yield n, [fit_rows(recipe.settings, training_rows(whole, train, test), stream_of(data, seed), finish)]


def final(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Fit all of a table's rows, for ``predict`` and for the test set."""
    from genvsdisc.study.stages.final_fit import final_record
    from genvsdisc.study.stages.splits import table_of

    test = table_of(recipe, reader, "test") if "test" in recipe.upstream else None
    yield sizes[0], [final_record(recipe.settings, table_of(recipe, reader), test)]


def reference(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Score boosted trees on a split, to show what a flexible classifier would do."""
    from genvsdisc.study.stages.boosted_trees import boosted_trees
    from genvsdisc.study.stages.changes import corrupted
    from genvsdisc.study.stages.splits import splits, stream_of, table_of

    data = recipe.upstream["data"]
    whole = table_of(data, reader)
    for n, train, test in splits(data, seed, sizes, reader):
        rows = corrupted(whole.rows(train), recipe.settings.get("changes", {}), stream_of(data, seed))
        yield n, [boosted_trees(rows, whole.rows(test))]


def network(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Estimate and test the edges that differ between a table's classes, from all of its rows."""
    from genvsdisc.analysis.differences.edges import differing_edges
    from genvsdisc.study.stages.splits import stream_of, table_of
    from genvsdisc.tables.correction import corrected

    _, rows = corrected(table_of(recipe, reader))
    yield sizes[0], list(map(dict, differing_edges(rows, stream=stream_of(recipe, seed), **recipe.settings["network"])))


if __name__ == "__main__":
    from genvsdisc.study.execution.job import main

    main()
