"""Stage 3: measure each stored fit, and check the theory's bounds on it.

Each function yields the records of one seed's cells, size by size, and the job stores them. It imports what it uses,
since its own code and those imports make its cache key.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genvsdisc.study.cache.key import Recipe
    from genvsdisc.study.cache.records import CellReader, Computed


def simulation(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Give each fit's classification error, and how far its estimate lies from the truth."""
    from genvsdisc.study.stages.measuring import simulated_metrics

    measure = simulated_metrics(fits := recipe.upstream["fits"], seed)
    for n in sizes:
        yield n, [measure(reader.record(fits, n, seed))]


def simulation_scores(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Give the further metrics that a study may ask for, such as the AUC."""
    from genvsdisc.study.stages.measuring import simulated_scores

    fits = recipe.upstream["fits"]
    for n in sizes:
        yield n, [simulated_scores(fits, seed, reader.record(fits, n, seed))]


def table(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Give each fit's metrics on the rows that it left out."""
    from genvsdisc.evaluation.held_out import held_out_metrics
    from genvsdisc.study.stages.fitting import outcome
    from genvsdisc.study.stages.splits import splits, table_of

    fits = recipe.upstream["fits"]
    y = table_of(fits.upstream["data"], reader).y
    for n, train, test in splits(fits.upstream["data"], seed, sizes, reader):
        record = reader.record(fits, n, seed)
        row = outcome(record) | {"train_rows": len(train), "test_rows": len(test)}
        if "decision" in record:
            row |= held_out_metrics(record["decision"], y[test], bool(record["calibrated"]))
        if (difference := record.get("difference")) is not None:
            row["selected"] = int(difference.reshape(-1, difference.shape[-1]).any(axis=0).sum())
        yield n, [row]


def own_metric(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Call a user's metric on each fit, with a simulation's test rows or a table's held-out rows as they were read."""
    from genvsdisc.evaluation.own_metric import own_value
    from genvsdisc.study.stages.draws import fresh_rows
    from genvsdisc.study.stages.fitting import fit_from_record
    from genvsdisc.study.stages.splits import draw_split, table_of

    fits = recipe.upstream["fits"]
    data = fits.upstream["data"]
    for n in sizes:
        record = reader.record(fits, n, seed)
        decisions, model = record.get("decision"), None
        if "table" in data.upstream:
            test = table_of(data, reader).sample().subset(draw_split(data, seed, n, reader)[1])
        else:
            fresh = fresh_rows(fits, seed)
            (test, places), model = fresh.sample, fresh.model
            decisions = None if decisions is None else decisions[places]
        where = f"p = {test.p}, n = {n} and seed {seed}"
        yield n, [own_value(recipe.settings["path"], fit_from_record(record), decisions, test, model, where)]


def bounds(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Check each of the theory's statements on each fit of two classes. None allows for heavy tails."""
    from genvsdisc.study.stages.draws import model_of, samples
    from genvsdisc.study.stages.fitting import fit_from_record
    from genvsdisc.study.stages.measuring import excess_error
    from genvsdisc.theory.statements import check_fit

    model = model_of(recipe.upstream["data"], seed)
    if len(model.class_shares) > 2 or getattr(model, "tail_df", None):
        yield from ((n, []) for n in sizes)
        return
    for n, sample in samples(recipe, seed, sizes, reader):
        fit = fit_from_record(reader.record(recipe.upstream["fits"], n, seed))
        yield n, check_fit(model, sample, fit, excess_error=excess_error(model, fit), **recipe.settings)


def separability(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """Search for the separability constant that each loss attains in a scenario."""
    from genvsdisc.study.stages.draws import model_of, samples
    from genvsdisc.theory.survey import survey

    for n, sample in samples(recipe, seed, sizes, reader):
        model = model_of(recipe.upstream["data"], seed)
        tables = survey(model, sample) if sample.classes == 2 and not getattr(model, "tail_df", None) else {}
        yield n, [{"table": name} | row for name, rows in tables.items() for row in rows]


if __name__ == "__main__":
    from genvsdisc.study.execution.job import main

    main()
