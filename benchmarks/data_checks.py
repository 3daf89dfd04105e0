"""How often the reader's data checks speak up on a clean simulated table, and on one with a planted fault.

python -m benchmarks.data_checks [--tables 100]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from genvsdisc.settings.errors import InputError
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table

ROWS = (20, 60, 400)
rng = np.random.default_rng(0)


def planted(values, code, cells):
    values[rng.choice(len(values), cells, replace=False)] = code
    return values


def overdispersed(n, means, size):
    return rng.negative_binomial(size, size / (size + means), (n, len(means)))


def word_counts(n):
    words = pd.DataFrame(overdispersed(n, 10 / np.arange(1, 101), 0.7)).add_prefix("word")
    return words.rename(columns={"word1": "case", "word5": "index", "word20": "row", "word60": "sample"})


def dummies(n):
    return pd.get_dummies(pd.DataFrame(rng.choice(list("abc"), (n, 4), p=[0.6, 0.3, 0.1])), dtype=int)


def symptoms(n):
    return (rng.normal(size=(n, 1)) + 0.7 * rng.normal(size=(n, 12)) > 0.8).astype(int)


def with_copies(table, share):
    """Rows of one parity have one class."""
    for row in rng.choice(np.arange(len(table) // 2), max(round(share * len(table)), 1), replace=False):
        table[row + len(table) // 4 * 2] = table[row]
    return table


def visits(n, likeness, names=str, each=4):
    """Subjects of one class each, in random order. ``likeness`` is the intraclass correlation."""
    who = rng.permutation(np.arange(n) // each)
    X = likeness**0.5 * rng.normal(size=(n, 8))[who] + (1 - likeness) ** 0.5 * rng.normal(size=(n, 8))
    return pd.DataFrame(X.round(3)).assign(tag=[f"t{k}" for k in who] if names is str else who + 100, label=who % 2)


def series(n, memory, run=None):
    """Autoregressive features, and classes that come in runs; or at random, which makes the memory harmless."""
    X = lfilter([1], [1, -memory], rng.normal(size=(n, 8)), axis=0).round(3)
    return pd.DataFrame(X).assign(label=np.arange(n) // run % 2 if run else rng.permutation(np.arange(n) % 2))


def diagnoses(n):
    code = rng.permutation(np.arange(n) // 5)
    label = code % 2 ^ (np.arange(n) % 10 == 0)
    return pd.DataFrame({"age": rng.normal(50, 9, n).round(1), "icd": [f"K{k}" for k in code], "label": label})


def in_order(n, *keys):
    label = np.arange(n) % 2
    X = label[:, None] + rng.normal(size=(n, 1)) + 0.5 * rng.normal(size=(n, 6))
    return pd.DataFrame(X.round(2)).assign(label=label).sort_values(list(keys))


def sequenced(n, depth):
    depths = depth ** (np.arange(n) % 2) * rng.lognormal(0, 0.1, n)
    return rng.poisson(np.outer(depths, rng.lognormal(4, 1.5, 100)) * rng.gamma(10, 0.1, (n, 100)))


# One column, which stands after three ordinary ones; or a whole table.
CLEAN = {
    "age": lambda n: rng.integers(18, 100, n),
    "age, bell-shaped": lambda n: rng.normal(65, 12, n).round(),
    "glucose": lambda n: rng.lognormal(4.7, 0.3, n).round(),
    "triglycerides": lambda n: rng.lognormal(5, 0.8, n).round(),
    "oxygen saturation": lambda n: (100 - rng.gamma(2, 1.5, n)).round(),
    "birth weight": lambda n: rng.normal(3400, 500, n).round(),
    "platelets": lambda n: rng.normal(250_000, 60_000, n).round(),
    "income": lambda n: rng.lognormal(10.6, 0.5, n).round(),
    "house price": lambda n: rng.lognormal(12.8, 0.4, n).round(-2),
    "library size": lambda n: rng.lognormal(17, 0.3, n).round(),
    "air pressure in Pa": lambda n: rng.normal(101_325, 700, n).round(),
    "year": lambda n: rng.integers(1950, 2025, n),
    "rating from 1 to 9": lambda n: 1 + rng.binomial(8, 0.4, n),
    "visits": lambda n: overdispersed(n, np.array([1.0]), 0.5)[:, 0],
    "change in a score": lambda n: rng.normal(3, 3, n).round(),
    "temperature": lambda n: rng.normal(12, 8, n).round(),
    "capped assay": lambda n: rng.lognormal(6, 1, n).clip(50, 1000).round(1),
    "spending with zeros": lambda n: (rng.lognormal(5, 1, n) * (rng.random(n) < 0.6)).round(2),
    "heavy tails": lambda n: rng.standard_cauchy(n).round(1),
    "word counts": word_counts,
    "gene counts": lambda n: overdispersed(n, rng.lognormal(4, 2.5, 200), 5),
    "Poisson counts": lambda n: rng.poisson(rng.lognormal(4, 3, 100), (n, 100)),
    "intensities": lambda n: rng.lognormal(16, 1, (n, 30)).round(),
    "genotypes": lambda n: rng.binomial(2, 0.3, (n, 8)),
    "questionnaire": lambda n: rng.integers(1, 6, (n, 5)),
    "dummy variables": dummies,
    "correlated symptoms": symptoms,
    "raw microarray": lambda n: rng.normal(rng.lognormal(4, 1.5, 500), 40, (n, 500)).round(),
    "counts of equal depth": lambda n: sequenced(n, 1),
    "sorted by class": lambda n: in_order(n, "label"),
    "sorted by class and a feature": lambda n: in_order(n, "label", 0),
    "diagnosis codes": diagnoses,
    "random walks, classes mixed": lambda n: series(n, 1),
}
FAULTY = {
    "-999 once": lambda n: planted(rng.normal(10, 3, n).round(1), -999, 1),
    "999 three times in glucose": lambda n: planted(CLEAN["glucose"](n), 999, 3),
    "99 three times in ages to 70": lambda n: planted(rng.integers(18, 71, n), 99, 3),
    "-1 three times in age": lambda n: planted(CLEAN["age"](n), -1, 3),
    "9 three times in a rating to 5": lambda n: planted(rng.integers(1, 6, n), 9, 3),
    "zeros among intensities": lambda n: CLEAN["intensities"](n) * (rng.random((n, 30)) > 0.1),
    "rising serial numbers": lambda n: rng.integers(1, 900, n).cumsum(),
    "shuffled serial numbers": lambda n: 730_000 + rng.choice(20_000, n, replace=False),
    "random seven-digit numbers": lambda n: rng.integers(10**6, 10**7, n),
    "dates under another name": lambda n: 45_000 + rng.integers(0, 700, n),
    "one copy, 4 measurements": lambda n: with_copies(rng.normal(10, 2, (n, 4)).round(2), 0),
    "copies, 100 genotypes": lambda n: with_copies(rng.binomial(2, 0.3, (n, 100)), 0.2),
    "zeros for unmeasured glucose": lambda n: planted(CLEAN["glucose"](n), 0, n // 6),
    "one class 1.5 times as deep": lambda n: sequenced(n, 1.5),
    "subjects, correlation 0.8": lambda n: visits(n, 0.8),
    "subjects, correlation 0.2": lambda n: visits(n, 0.2),
    "numbered subjects": lambda n: visits(n, 0.5, int),
    "random walks, classes in 6 runs": lambda n: series(n, 1, n // 6),
    "autocorrelation 0.7, sorted by class": lambda n: series(n, 0.7, n // 2),
    "autocorrelation 0.4, sorted by class": lambda n: series(n, 0.4, n // 2),
}


def outcome(values, path):
    frame = pd.DataFrame(values)
    if frame.shape[1] == 1:
        frame = pd.DataFrame(rng.normal(50, 10, (len(frame), 3)).round(2)).assign(last=values)
    frame = frame.rename(columns=lambda name: f"x{name}" if isinstance(name, int) else name)
    label = frame.pop("label") if "label" in frame else np.resize(["a", "b"], len(frame))
    frame.assign(label=label).to_csv(path, index=False)
    try:
        table = read_table(TableOptions(path=str(path), label="label"))
    except InputError:
        return "refused"
    if table.subject_names:
        return "grouped"
    if table.warnings:
        return "warned"
    return "left out" if table.X.shape != frame.shape else None if table.groups is None else "copies"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100, help="for each kind and number of rows")
    tables = parser.parse_args().tables
    with tempfile.TemporaryDirectory() as folder:
        for title, kinds in (("Clean", CLEAN), ("Faulty", FAULTY)):
            print(f"\n| {title}, of {tables} tables | {' | '.join(f'{n} rows' for n in ROWS)} |\n|---|---|---|---|")
            for name, draw in kinds.items():
                counts = (Counter(outcome(draw(n), Path(folder, "table")) for _ in range(tables)) for n in ROWS)
                cells = (", ".join(f"{k} {what}" for what, k in found.items() if what) or "0" for found in counts)
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
