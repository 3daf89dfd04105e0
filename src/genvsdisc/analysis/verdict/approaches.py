"""Which approach suits a table, if the table can tell."""

import math
from collections.abc import Mapping
from itertools import pairwise, product
from typing import Any

import pandas as pd
from scipy.special import stdtr, stdtrit

from genvsdisc.tables.table import Table

LEVEL = 0.05
APPROACHES = ("generative", "discriminative")
METRICS = ("error", "balanced_error", "log_loss", "auc")

Evidence = dict[str, Any]


def verdict(metrics: pd.DataFrame, approaches: Mapping[str, str | None], table: Table) -> dict[str, Any]:
    """The content of verdict.json. Differences are generative minus discriminative.

    The verdict rests on one test, of the error at the largest training size. An approach wins if one of its estimators
    beats every estimator of the other, at a level shared out among its estimators, and also beats guessing.
    """
    sides = {side: [label for label, approach in approaches.items() if approach == side] for side in APPROACHES}
    by_size = {int(size): rows for size, rows in metrics.groupby("train_size")}
    evidence = [
        _compare(rows, size, pair, len(table.y)) for size, rows in by_size.items() for pair in product(*sides.values())
    ]
    largest = max(by_size)
    final = [entry for entry in evidence if entry["train_size"] == largest and entry["error"]["difference"] is not None]
    content = {
        "winner": None,
        "sentence": "",
        "samples": len(table.y),
        "features": len(table.feature_names),
        "classes": table.class_counts,
        "train_size": largest,
        "level": LEVEL,
        "majority_error": 1 - max(table.class_counts.values()) / len(table.y),
        "deciding": None,
        "crossing": None,
        "evidence": evidence,
    }
    if absent := [side for side, labels in sides.items() if not labels]:
        sentence = f"No verdict: the study has no {' and no '.join(absent)} estimator. Add one, or set its approach."
        return content | {"sentence": sentence}
    if not final:
        return content | {"sentence": f"No verdict: the fits at {largest} training rows failed. See metrics.csv."}

    winner, deciding = _decide(final, sides)
    pair = [deciding[side] for side in APPROACHES]
    informed = {side: _beats_guessing(by_size[largest], deciding[side], table) for side in APPROACHES}
    crossing = _crossing([entry for entry in evidence if [entry[side] for side in APPROACHES] == pair])
    sentences = [
        _headline(winner, informed),
        _errors(deciding),
        *_caveats(deciding, by_size[largest]["seed"].nunique()),
        *([_crossing_sentence(crossing)] if crossing and any(informed.values()) else []),
    ]
    return content | {
        "winner": winner if winner and informed[winner] else None,
        "sentence": " ".join(sentences),
        "deciding": deciding,
        "beats_guessing": informed,
        "crossing": crossing,
    }


def _corrected_test(values: pd.Series, rows: pd.DataFrame, floor: float) -> Evidence:
    """The corrected t test of a zero mean. ``floor`` keeps splits that all agree from claiming certainty."""
    splits = len(values)
    mean = float(values.mean()) if splits else None
    if mean is None or splits < 2:
        return {"difference": mean, "se": None, "interval": None, "p_value": None, "splits": splits}
    factor = 1 / splits + rows["test_rows"].mean() / rows["train_rows"].mean()
    se = max(math.sqrt(factor * values.var()), floor)
    reach = float(stdtrit(splits - 1, 1 - LEVEL / 2)) * se
    p_value = float(2 * stdtr(splits - 1, -abs(mean) / se)) if se else 1.0
    return {
        "difference": mean,
        "se": se,
        "interval": [mean - reach, mean + reach],
        "p_value": p_value,
        "splits": splits,
    }


def _compare(rows: pd.DataFrame, size: int, pair: tuple[str, ...], samples: int) -> Evidence:
    labels = dict(zip(APPROACHES, pair, strict=True))
    scores = {side: rows[rows["estimator"] == label].set_index("seed") for side, label in labels.items()}
    entry: Evidence = {"train_size": size, **labels}
    for metric in METRICS:
        paired = pd.DataFrame({side: scores[side][metric] for side in APPROACHES}, dtype=float)
        paired = paired[(paired.abs() < 1e150).all(axis=1)]
        means = {side: float(paired[side].mean()) if len(paired) else None for side in APPROACHES}
        # One row of the table changing sides moves an error by this much.
        floor = 0.0 if metric == "log_loss" else 1 / samples
        entry[metric] = means | _corrected_test(paired["generative"] - paired["discriminative"], rows, floor)
    return entry


def _leader(test: Evidence, level: float = LEVEL) -> str | None:
    if test["p_value"] is None or test["p_value"] >= level:
        return None
    return APPROACHES[test["difference"] > 0]


def _decide(final: list[Evidence], sides: dict[str, list[str]]) -> tuple[str | None, Evidence]:
    """The winner and its closest contest, or else the contest between each side's best."""
    for side, other in (APPROACHES, APPROACHES[::-1]):
        # Of several that win, the one that errs least speaks for its approach.
        for label in dict.fromkeys(entry[side] for entry in sorted(final, key=lambda entry: entry["error"][side])):
            contests = [entry for entry in final if entry[side] == label]
            won = [entry for entry in contests if _leader(entry["error"], level=LEVEL / len(sides[side])) == side]
            if len(won) == len(sides[other]):
                return side, min(won, key=lambda entry: entry["error"][other])
    return None, min(final, key=lambda entry: sum(entry["error"][side] for side in APPROACHES))


def _beats_guessing(rows: pd.DataFrame, label: str, table: Table) -> bool:
    """Where labels are noise, always naming the larger class beats an overfitted rule; that is no reason to win."""
    balanced = rows.loc[rows["estimator"] == label, "balanced_error"].dropna()
    test = _corrected_test(balanced - (1 - 1 / len(table.class_names)), rows, 1 / len(table.y))
    return test["p_value"] is not None and test["p_value"] < LEVEL and test["difference"] < 0


def _crossing(curve: list[Evidence]) -> Evidence | None:
    """Where the mean errors last change order, interpolated in log size. ``clear``: both leads are significant."""
    curve = [entry for entry in curve if entry["error"]["difference"]]
    for index, (before, after) in reversed(list(enumerate(pairwise(curve), 1))):
        first, second = before["error"]["difference"], after["error"]["difference"]
        if first * second < 0:
            low, high = before["train_size"], after["train_size"]
            below, above = APPROACHES[first > 0], APPROACHES[second > 0]
            leads = [_leader(entry["error"]) for entry in curve]
            return {
                "train_size": round(low * (high / low) ** (first / (first - second))),
                "between": [low, high],
                "below": below,
                "above": above,
                "clear": below in leads[:index] and above in leads[index:],
            }
    return None


def _headline(winner: str | None, informed: dict[str, bool]) -> str:
    if not any(informed.values()):
        return "Too close to call: neither approach clearly beats guessing."
    if winner is None:
        return "Too close to call."
    if not informed[winner]:
        return f"Too close to call: the {winner} approach errs less, but its balanced error is that of guessing."
    return f"The {winner} approach wins."


def _errors(entry: Evidence) -> str:
    error = entry["error"]
    generative, discriminative = (f"{entry[side]} ({side}) errs {error[side]:.3f}" for side in APPROACHES)
    margin = (
        "one split gives no standard error"
        if error["se"] is None
        else f"its corrected standard error is {error['se']:.3f} over {error['splits']} splits"
    )
    return (
        f"With {entry['train_size']} training rows, {generative} and {discriminative}; "
        f"the difference is {error['difference']:+.3f} and {margin}."
    )


def _caveats(entry: Evidence, splits: int) -> list[str]:
    caveats = []
    if lost := splits - entry["error"]["splits"]:
        caveats.append(f"{lost} of the {splits} splits are left out because a fit failed.")
    balanced = _leader(entry["balanced_error"])
    if balanced and balanced != APPROACHES[entry["error"]["difference"] > 0]:
        caveats.append(f"Balanced error, which weighs the classes equally, favours the {balanced} approach.")
    return caveats


def _crossing_sentence(crossing: Evidence) -> str:
    doubt = "" if crossing["clear"] else ", though the leads are not both beyond noise"
    return (
        f"The curves cross near {crossing['train_size']} training rows, "
        f"with the {crossing['below']} approach ahead below that{doubt}."
    )
