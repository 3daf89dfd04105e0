"""Where the theory's premises hold, from the rows of bounds.csv."""

import pandas as pd

# The share of seeds in which a premise has to hold, from some n onwards, for it to have begun there.
BEGUN = 0.9


def premises_begin(rows: pd.DataFrame) -> float | None:
    """The smallest n from which on one statement's premises hold in nearly every seed."""
    shares = (rows["state"] != "premise_unmet").groupby(rows["n"]).mean()
    begun = shares[::-1].cummin() >= BEGUN
    return float(begun.index[begun].min()) if begun.any() else None


def is_reached(rows: pd.DataFrame) -> bool:
    """Whether some statement among these checks is violated, or has premises that begin to hold."""
    violated = (rows["state"] == "violated").any()
    return violated or any(premises_begin(part) for _, part in rows.groupby("statement", observed=True))
