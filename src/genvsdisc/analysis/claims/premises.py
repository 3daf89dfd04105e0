"""Where the theory's premises hold, from the rows of bounds.csv."""

import pandas as pd

# The share of seeds in which a premise has to hold, from some n onwards, for it to have begun there.
BEGUN = 0.9
MET = ("held", "violated")


def premises_begin(rows: pd.DataFrame, column: str = "state") -> float | None:
    """The smallest n from which on one statement's premises hold in nearly every seed."""
    shares = rows[column].isin(MET).groupby(rows["n"]).mean()
    begun = shares[::-1].cummin() >= BEGUN
    return float(begun.index[begun].min()) if begun.any() else None


def lemma1_begins(rows: pd.DataFrame) -> dict[str, float | None]:
    """The same with the constant of the paper's Lemma 1, for those of its two theorems that were checked with it."""
    if "lemma1_state" not in rows:
        return {}
    checked = rows["statement"].isin(["theorem1", "theorem2"]) & rows["lemma1_state"].isin([*MET, "premise_unmet"])
    by_statement = rows[checked].groupby("statement", observed=True)
    return {str(name): premises_begin(own, "lemma1_state") for name, own in by_statement}


def is_reached(rows: pd.DataFrame) -> bool:
    """Whether some statement among these checks is violated, or has premises that begin to hold."""
    violated = (rows["state"] == "violated").any()
    return violated or any(premises_begin(part) for _, part in rows.groupby("statement", observed=True))


def with_non_minimisers(metrics: pd.DataFrame, bounds: pd.DataFrame, swept: list[str]) -> pd.DataFrame:
    """metrics.csv, with the status ``not_a_minimiser`` and its reason for each fit that a check found to be none."""
    if (found := bounds[bounds["state"] == "not_a_minimiser"]).empty:
        return metrics
    fit = list(dict.fromkeys(["p", "s", *swept, "n", "seed", "estimator"]))
    reasons = metrics[fit].merge(found.drop_duplicates(fit)[[*fit, "reason"]], "left")["reason"].to_numpy()
    marked = pd.notna(reasons)
    return metrics.assign(
        status=metrics["status"].astype(object).mask(marked, "not_a_minimiser"),
        message=metrics["message"].astype(object).mask(marked, reasons),
    )
