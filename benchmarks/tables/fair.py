"""compare's verdict on tables whose fair verdict is known."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.tables import designs
from benchmarks.tables.study import run_study
from genvsdisc.analysis.verdict.record import Verdict
from genvsdisc.study.compare import defaults
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table


def _causes(found: Verdict) -> set[str]:
    return {reason["cause"] for reason in found["reasons"] if reason["matters"]}


def _generative_when_small(found: Verdict) -> bool:
    winners = [lead["winner"] for lead in found["leads"]]
    return "generative" in winners[:3] and "discriminative" not in winners


FAIR: dict[str, Callable[[Verdict], bool]] = {
    "correlated": lambda found: found["winner"] is None and "correlation" in _causes(found),
    "log_normal": lambda found: found["winner"] == "discriminative",
    "four_classes": lambda found: found["best"] == "QDA" and "curvature" in _causes(found),
    "documents": _generative_when_small,
    # On these short texts scikit-learn's multinomial naive Bayes and ridge logistic regression all but tie.
    "docstrings": lambda found: all(lead["winner"] != "discriminative" for lead in found["leads"]),
    "ionosphere": lambda found: "curvature" in _causes(found),
    "pima": lambda found: found["winner"] is None,
}


def _table(name: str, data: Path | None) -> Table | None:
    if hasattr(designs, name):
        return getattr(designs, name)(np.random.default_rng(0))
    return read_table(TableOptions(path=str(data / f"{name}.csv"), label="label")) if data else None


def fair(data: Path | None, splits: int = 30) -> bool:
    passed = True
    for name, is_fair in FAIR.items():
        if (table := _table(name, data)) is None:
            print(f"{name}: not run, since it needs --data.")
            continue
        found = run_study(table, defaults.estimators(table), defaults.train_sizes(table), splits, 0).verdict()
        print(f"{name}: {'fair' if is_fair(found) else 'NOT the fair verdict'}.\n{found['sentence']}\n", flush=True)
        passed &= is_fair(found)
    return passed
