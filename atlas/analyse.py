"""The atlas's questions, and their analysis: python -m atlas.analyse, after the studies have run.

1. Which approach leads at each size, by error, AUC and log-loss, as fitted and once calibrated? The pairs are naive
   Bayes and LDA against ridge logistic regression, and thresholded means against the lasso.
2. How often do Ng and Jordan's two regimes appear? A table shows them if naive Bayes has the lower mean error at its
   smallest size, and logistic regression at its largest.
3. Does anything known beforehand predict the winner, with 80 rows, on a table left out?
4. How large is the gap between the approaches usually? ``compare`` quotes that.
5. Does our unshrunk LDA have the errors that LCDB publishes?

Ng and Jordan's figure is redrawn as results/ng_jordan/figures/error.png.
The exit status is 1 if ``compare`` quotes other gaps than those found here, or LDA disagrees with LCDB.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import genvsdisc
from benchmarks.tables.study import run_study
from genvsdisc.analysis.across_tables import across_tables
from genvsdisc.analysis.verdict.forecast import USUAL_GAPS
from genvsdisc.api.results import Study
from genvsdisc.core.metrics import METRICS
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table

HERE = Path(__file__).parent
GENERATIVE, TUNED = ["naive Bayes", "LDA", "thresholded means"], ["ridge logistic", "lasso logistic"]
PAIRS = [("naive Bayes", "ridge logistic"), ("LDA", "ridge logistic"), ("thresholded means", "lasso logistic")]


def share(hits: pd.Series) -> str:
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return f"{hits.sum()} of {len(hits)} ({low:.0%} to {high:.0%})"


def by_family(study: Study, metric: str = "error") -> pd.DataFrame:
    return study.table_means.pivot_table(metric, ["family", "train_size"], "estimator")


def leads(study: Study) -> None:
    """A star marks a winner after Holm's correction."""
    for a, b in PAIRS:
        rows = study.across_tables[lambda own, a=a, b=b: own[["estimator", "versus"]].isin([a, b]).all(axis=1)]
        turned, cells = (rows["estimator"] != a).any(), []
        for x in rows.itertuples():
            mean, low, high = (-x.mean_difference, -x.high, -x.low) if turned else (x.mean_difference, x.low, x.high)
            star, wins = "*" if pd.notna(x.winner) else "", x.losses if turned else x.wins
            cells.append(f"{mean:+.3f}{star} ({low:+.3f}, {high:+.3f}) {wins}/{x.tables}")
        table = rows.assign(cell=cells).pivot(index="train_size", columns="metric", values="cell")
        shown = table[["error", "auc", "log_loss", "calibrated_error", "calibrated_log_loss"]]
        print(f"\n{a} minus {b}: mean (95% interval), and the tables on which {a} is better\n{shown.to_string()}")


def regimes(study: Study) -> None:
    errors = by_family(study)
    for rival in errors.filter(["unpenalised logistic", "ridge logistic"]):
        gaps = (errors["naive Bayes"] - errors[rival]).dropna().groupby("family")
        first, last = gaps.first() < 0, gaps.last() > 0
        print(f"Against {rival}, naive Bayes starts ahead on {share(first)}; two regimes on {share(first & last)}.")


def traits(study: Study) -> pd.DataFrame:
    rows = []
    entries = study.provenance["config"]["studies"][study.name]["table"]
    for entry, family in zip(entries, study.table_means.drop_duplicates("table")["family"], strict=True):
        options = {name: value for name, value in entry.items() if name in TableOptions.model_fields}
        path = entry["path"] if ":" in entry["path"] else str(HERE / entry["path"])
        table = read_table(TableOptions(**options | {"path": path}))
        p = table.X.shape[1]
        some = table.X[:, :: -(-p // 200)]
        frame = pd.DataFrame(some.toarray() if table.sparse else some)
        correlations = (frame - frame.groupby(table.y).transform("mean")).corr().abs().to_numpy()
        rows.append(
            {
                "family": family,
                "log features": np.log(p),
                "correlation": np.nanmean(correlations[np.triu_indices_from(correlations, 1)]),
                "categorical": len(table.levels) / p,
                "log classes": np.log(len(table.class_names)),
                "largest class": np.bincount(table.y).max() / len(table.y),
            }
        )
    return pd.DataFrame(rows).groupby("family").mean()


def predictors(studies: list[Study]) -> None:
    """Each table is left out in turn. The sign test is against always naming the more frequent winner."""
    known = pd.concat(map(traits, studies))
    errors = pd.concat(map(by_family, studies)).xs(80, level="train_size")
    model = make_pipeline(StandardScaler(), LogisticRegression())
    for a, b in PAIRS[:2]:
        won = (errors[a] - errors[b]).dropna() < 0
        usual = won == (won.mean() > 0.5)
        for columns in (list(known), *([name] for name in known)):
            X = known.loc[won.index, columns]
            right = won == cross_val_predict(model, X, won, groups=won.index, cv=LeaveOneGroupOut())
            better, differ = int((right & ~usual).sum()), int((right != usual).sum())
            p_value = binomtest(better, differ, alternative="greater").pvalue if differ else 1.0
            name = "all five" if len(columns) > 1 else columns[0]
            print(f"{a} or {b}, from {name}: right on {share(right)}, against {usual.sum()}; p = {p_value:.2f}.")


def gaps(study: Study, metric: str) -> pd.Series:
    losses = METRICS[metric].sign * by_family(study, metric)
    return (losses[GENERATIVE].min(axis=1) - losses[TUNED].min(axis=1)).abs().dropna()


def usual_gaps(atlas: Study, others: list[Study]) -> bool:
    found = {
        metric: {
            int(size): (len(own), *(float(np.ceil(1000 * own.quantile(q)) / 1000) for q in (0.5, 0.9)))
            for size, own in gaps(atlas, metric).groupby("train_size")
        }
        for metric in ("error", "auc")
    }
    print(f"USUAL_GAPS = {found}")
    for study in others:
        for metric, limits in found.items():
            below = [[gap < limit for limit in limits[size][1:]] for (_, size), gap in gaps(study, metric).items()]
            print(f"In {study.name}, {metric}: {np.mean(below, axis=0).round(2)} lie below the median and the decile.")
    pairs = [(found[metric][size], USUAL_GAPS[metric][size]) for metric in found for size in found[metric]]
    # Another CPU may round the last digit otherwise.
    return all(np.allclose(ours, quoted, atol=0.0011) for ours, quoted in pairs)


def false_winners(study: Study, runs: int = 200) -> bool:
    """Two equal estimators: one estimator on a random half of each table's splits, and on the other half."""
    rng, wrong = np.random.default_rng(0), {5: [], 15: [], 1000: []}
    fits = study.metrics.query("estimator == 'ridge logistic'").pivot(
        index=["table", "n"], columns="seed", values="error"
    )
    names = fits.index.unique("table")
    for _ in range(runs):
        orders = {name: rng.permutation(fits.shape[1]) for name in names}
        shuffled = np.take_along_axis(fits.to_numpy(), np.array([orders[name] for name, _ in fits.index]), axis=1)
        halves = pd.DataFrame(shuffled.reshape(len(fits), 2, -1).mean(axis=2), fits.index, ["a", "b"])
        means = halves.rename_axis(columns="estimator").stack().rename("error").reset_index()
        means = means.assign(family=means["table"], train_size=means["n"])
        for count, own in wrong.items():
            some = means[means["table"].isin(rng.permutation(names)[:count])]
            own.append(across_tables(some, ["a", "b"], METRICS)["winner"].notna().any())
    print("False winners at any size:", {min(count, len(names)): float(np.mean(own)) for count, own in wrong.items()})
    return max(map(np.mean, wrong.values())) <= 0.05


def lcdb() -> bool:
    published = pd.read_csv(HERE / "corpus/lcdb_curves.csv.gz").query("learner == 'LDA' and train_rows in (128, 256)")
    manifest, misses = pd.read_csv(HERE / "corpus/manifest.csv"), []
    for entry in manifest[manifest["openml_id"].isin(published["openml_id"])].itertuples():
        table = read_table(TableOptions(path=str(HERE / f"corpus/{entry.name}.csv.gz"), label="label"))
        theirs = published[published["openml_id"] == entry.openml_id].set_index("train_rows")["test_error"]
        sizes = [n for n in theirs.index if n < 0.9 * len(table.y)]
        ours = run_study(table, {"LDA": {"method": "lda", "penalty": 0}}, sizes, 25, 0).metrics.groupby("n")["error"]
        misses += (ours.mean() - theirs).dropna().abs().tolist()
    close = pd.Series(misses) < 0.015
    print(f"LDA lies within 0.015 of LCDB at {close.sum()} of {len(close)} points, and at most {max(misses):.3f} away.")
    return close.mean() >= 0.9


if __name__ == "__main__":
    folders = [HERE / "results" / name for name in ("atlas", "corpus", "ng_jordan")]
    atlas, *confirming = [genvsdisc.load(folder) for folder in folders if folder.exists()]
    for study in [atlas, *confirming]:
        print(f"\n## {study.headline['title']}")
        if study.name != "ng_jordan":
            leads(study)
        regimes(study)
    print()
    predictors([atlas, *confirming[:1]])
    checks = [usual_gaps(atlas, confirming[:1]), false_winners(atlas), not confirming or lcdb()]
    sys.exit(not all(checks))
