"""The whole workflow beside an earlier release, a loop over saga, an empty Snakefile, and itself at other sizes.

Run alone, from the top of a checkout: ``python -m benchmarks.workflow [PART ...]``, where the parts are release,
release-all, stages, share, cores, axes, million, settled, saga and scale.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
RELEASE = "425f3c6"
GRID = {"model": "isotropic", "p": 512, "s": [4, 16, 64], "n": list(range(25, 401, 25)), "seeds": 20}
PAPER = {
    "gen-thresh": {"method": "thresholded_means", "penalty": {"rate": 1}},
    "logistic": {"method": "logistic", "penalty": {"rate": 1}},
}
QUARTER = {"quarter": {"method": "logistic", "penalty": {"rate": 0.25}}}
TUNED = yaml.safe_load((ROOT / "config.yaml").read_text())["studies"]["figure2_tuned"]["estimators"]
SETTINGS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}


@dataclass(frozen=True)
class Cost:
    """Of a command and all that it started. ``megabytes`` is the peak of the largest single process."""

    wall: float
    cpu: float
    megabytes: float


def measure(*command: object) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([*map(str, command)], stdout=output, stderr=output, env=os.environ | SETTINGS)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            sys.exit(output.read())
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def best_by_turns(run: Callable[..., Cost], *sides: object) -> list[Cost]:
    """Each side's best of three. They take turns, so that a slow spell of the machine falls on both."""
    rounds = [[run(side) for side in sides] for _ in range(3)]
    return [Cost(*map(min, zip(*map(astuple, costs), strict=True))) for costs in zip(*rounds, strict=True)]


def snakemake(folder: Path, *flags: str, cores: int = 2, snakefile: Path = ROOT / "Snakefile") -> Cost:
    # The checkout's own profile, and its own code in every job.
    flags = (
        (*flags, "--workflow-profile", str(snakefile.parent / "profiles/default"))
        if folder != snakefile.parent
        else flags
    )
    python = ("env", f"PYTHONPATH={snakefile.parent / 'src'}", sys.executable)
    return measure(*python, "-m", "snakemake", "-s", snakefile, "-d", folder, "--cores", cores, *flags)


def project(scratch: Path, **study: object) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / "config.yaml").write_text(json.dumps({"studies": {"bench": GRID | {"estimators": PAPER} | study}}))
    return folder


def compile_kernels(scratch: Path, **study: object) -> None:
    """One seed's fits compile the kernels that this study needs."""
    snakemake(project(scratch, **study | {"seeds": 1}), "--until", "fit")


def compiled_run(scratch: Path, **study: object) -> Cost:
    compile_kernels(scratch, **study)
    return snakemake(project(scratch, **study))


def saga_loop() -> None:
    """The Figure 2 grid as one would write it with scikit-learn: the fits alone, with no errors or figures."""
    import numpy as np
    from sklearn.linear_model import LogisticRegression

    from genvsdisc.models.isotropic import Isotropic
    from genvsdisc.models.sampling import draw_samples

    for s in GRID["s"]:
        for seed in range(GRID["seeds"]):
            for sample in draw_samples(Isotropic(GRID["p"], s), GRID["n"], [s, seed]):
                X, y, rate = sample.X - sample.X.mean(axis=0), sample.y, np.sqrt(np.log(sample.p) / sample.n)
                gap = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
                np.sign(gap) * np.maximum(np.abs(gap) - rate, 0)
                for penalty in (rate, rate / 4):
                    C = 1 / (len(y) * penalty)
                    LogisticRegression(l1_ratio=1, C=C, solver="saga", tol=1e-5, max_iter=10_000).fit(X, y)


def row(what: str, ours: float, other: float, unit: str, ratio: str, target: str) -> None:
    print(f"| {what} | {ours:.1f} {unit} | {other:.1f} {unit} | {ratio} | {target} |", flush=True)


def peak(what: str, cost: Cost, target: str) -> None:
    print(f"| Largest process, {what} | {cost.megabytes:.0f} MB | | | {target} |", flush=True)


def against_saga(scratch: Path) -> None:
    ours = compiled_run(scratch, estimators=PAPER | QUARTER)
    peer = measure(sys.executable, "-c", "from benchmarks.workflow import saga_loop; saga_loop()")
    ratio = f"1/{peer.cpu / ours.cpu:.1f}"
    row("Figure 2 grid, three estimators, against a loop over saga", ours.cpu, peer.cpu, "CPU s", ratio, "1/6")
    peak("same run", ours, "1 GB")


def scale(scratch: Path) -> None:
    (scratch / "Snakefile").write_text('rule all:\n    input: "Snakefile"\n')
    empty = min(snakemake(scratch, "--scheduler=greedy", snakefile=scratch / "Snakefile").wall for _ in range(3))

    def against_empty(what: str, folder: Path, target: str, *flags: str) -> None:
        wall = min(snakemake(folder, *flags).wall for _ in range(3))
        row(f"{what}, against an empty Snakefile", wall, empty, "s", f"{wall / empty:.2f}", target)

    small, medium, large = (project(scratch, seeds=seeds) for seeds in (20, 200, 2000))
    snakemake(small)
    against_empty("Figure 2 with nothing to do", small, "2")
    against_empty("Planning 2,000 seeds", large, "3", "-n")
    few, many = snakemake(medium), snakemake(large)
    row("2,000 seeds against 200", many.wall, few.wall, "s", f"{many.wall / few.wall:.1f}", "11")
    peak("2,000 seeds", many, "2 GB")
    against_empty("2,000 seeds with nothing to do", large, "")


def release_in(scratch: Path) -> Path:
    release = Path(tempfile.mkdtemp(dir=scratch))
    packed = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", release], input=packed, check=True)
    return release


def against_release(scratch: Path, everything: bool = False) -> None:
    """Both run the studies as the release ships them, from an empty store, with their kernels compiled."""
    release = release_in(scratch)
    shipped = yaml.safe_load((release / "config.yaml").read_text())["studies"]
    smallest = GRID | {"p": 8, "s": 2, "n": 10, "seeds": 2, "estimators": PAPER}
    workloads = {"`figure2_tuned`": {"a": shipped["figure2_tuned"]}, "The smallest study": {"a": smallest}}

    def run(checkout: Path, studies: dict, *flags: str) -> Cost:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        (folder / "config.yaml").write_text(yaml.safe_dump({"studies": studies}))
        return snakemake(folder, *flags, snakefile=checkout / "Snakefile")

    for what, studies in ({"All 13 studies of the release": shipped} if everything else workloads).items():
        # One seed's fits compile the kernels.
        one_seed = {name: study | {"seeds": 1} for name, study in studies.items()}
        run(ROOT, one_seed, "--until", "fit")
        run(release, one_seed)
        ours, theirs = best_by_turns(partial(run, studies=studies), ROOT, release)
        ratio = f"1/{theirs.cpu / ours.cpu:.2f}"
        row(f"{what}, against {RELEASE}", ours.cpu, theirs.cpu, "CPU s", ratio, "1/2" if everything else "1/2.5")


def share(scratch: Path) -> None:
    """Each of three stages draws the samples. The stricter share counts two of them as overhead."""
    import pandas as pd

    from genvsdisc.models.isotropic import Isotropic
    from genvsdisc.models.sampling import draw_samples

    studies = {
        "Many quick fits": {"seeds": 700},
        "Larger fits": {"p": 5000, "s": 64, "n": [250, 500, 1000], "seeds": 500},
    }
    for what, study in studies.items():
        cost, study = snakemake(folder := project(scratch, estimators=TUNED, **study)), GRID | study
        metrics = pd.read_parquet(folder / "results/bench/metrics.parquet")
        start = time.process_time()
        for seed in range(10):
            for _ in draw_samples(Isotropic(study["p"], 4), study["n"], [seed]):
                pass
        draws = (time.process_time() - start) / 10 * metrics.groupby(["s", "seed"]).ngroups
        outside = cost.cpu - metrics["fit_seconds"].sum() - 3 * draws
        ratio = f"{outside / cost.cpu:.0%}, or {(outside + 2 * draws) / cost.cpu:.0%} with one draw"
        row(f"{what}: outside draws and fits", outside, cost.cpu, "CPU s", ratio, "15%")


def stages(scratch: Path) -> None:
    """One stage more in each run, less what Snakemake takes to find nothing to do."""
    for what, study in {"`figure2_tuned`": {}, "The same with one tiny cell": {"s": 4, "n": 10, "seeds": 1}}.items():
        folder = project(scratch, estimators=TUNED, **study)
        costs = {name: snakemake(folder, "--until", name).cpu for name in ("generate", "fit", "evaluate", "aggregate")}
        idle = snakemake(folder, "--until", "aggregate").cpu
        parts = ", ".join(f"{name} {cpu - idle:.1f}" for name, cpu in costs.items())
        print(f"| {what}, by stage | Snakemake {idle:.1f}, {parts} CPU s | | | |", flush=True)


def cores(scratch: Path) -> None:
    def run(count: int, seeds: int) -> Cost:
        return snakemake(project(scratch, estimators=TUNED, seeds=seeds), cores=count)

    for what, seeds in {"`figure2_tuned`": GRID["seeds"], "The same with 100 seeds": 100}.items():
        one, two = (cost.wall for cost in best_by_turns(partial(run, seeds=seeds), 1, 2))
        row(f"{what}: two cores against one", two, one, "s", f"1/{one / two:.2f}", "1/1.7")


def axes(scratch: Path) -> None:
    """Ten times the size along each axis. Nothing is skipped: each study has its bounds, figures and page."""
    lasso = {"method": "logistic", "penalty": "cv"}
    means = {"method": "thresholded_means", "sweep": {"penalty": [0.1, 0.2]}}
    base = {"p": 300, "s": 30, "n": [40, 160], "seeds": 10, "estimators": {"lasso": lasso, "means": means}}
    many = {"lasso": lasso | {"sweep": {"l1_ratio": {"from": 0.55, "to": 1, "step": 0.05}}}}
    many["means"] = means | {"sweep": {"penalty": {"from": 0.02, "to": 0.4, "step": 0.02}}}
    three = {"params": {"classes": 3}}
    larger = {
        "seeds": ({}, {"seeds": 100}),
        "scenarios": ({}, {"s": list(range(21, 41, 2))}),
        "estimators": ({}, {"estimators": many}),
        "rows": ({}, {"n": [400, 1600]}),
        "columns": ({}, {"p": 3000}),
        "classes, at equal rows": (three, {"params": {"classes": 30}, "n": [5, 16]}),
    }
    usual = {repr(small): compiled_run(scratch, **base | small) for small in ({}, three)}
    for what, (small, large) in larger.items():
        few, more = usual[repr(small)], compiled_run(scratch, **base | large)
        ratio = f"{more.cpu / few.cpu:.1f}; memory {more.megabytes / few.megabytes:.1f}"
        row(f"Ten times the {what}", more.cpu, few.cpu, "CPU s", ratio, "10")


def million(scratch: Path) -> None:
    """Only the publishing is measured, so the first 100 seeds are computed and their cells copied to the others."""
    import numpy as np

    from genvsdisc.study.cache.records import _npy
    from genvsdisc.study.cache.store import HEADER, CacheFile, write_cache_file

    study = {"p": 64, "estimators": PAPER | QUARTER | {"raw": {"method": "thresholded_means", "penalty": 0}}}
    snakemake(folder := project(scratch, seeds=100, **study))
    for piece in [CacheFile(path) for path in folder.glob("results/store/*/*/*/*.npz")]:
        with np.load(piece.path) as arrays:
            members = {f"{name}.npy": _npy(arrays[name]) for name in arrays.files if name != HEADER}
            for first in range(100, 5300, 100):
                cells = {seed + first: sizes for seed, sizes in piece.cells.items()}
                members["seed.npy"] = _npy(arrays["seed"] + first)
                write_cache_file(piece.path.parents[1] / f"{first}-{first + 99}", piece.header, cells, members)
    (folder / "config.yaml").write_text(json.dumps({"studies": {"bench": GRID | study | {"seeds": 5300}}}))
    cost = snakemake(folder)
    peak(f"publishing 1,017,600 fits and their bounds in {cost.cpu:.0f} CPU s", cost, "4 GB")


def settled(scratch: Path) -> None:
    """The fits that `until: settled` takes, against the fewest fixed seeds that settle as many comparisons."""
    import pandas as pd

    from genvsdisc.analysis.comparisons import compare
    from genvsdisc.analysis.curves import number_scenarios, split_scenarios

    (study,) = yaml.safe_load((ROOT / "examples/studies/until_settled.yaml").read_text())["studies"].values()
    snakemake(folder := project(scratch, **study))
    fits, table = (
        len(pd.read_parquet(folder / "results/bench/metrics.parquet")),
        pd.read_parquet(folder / "results/bench/comparisons.parquet"),
    )

    def count(table: pd.DataFrame) -> int:
        return int(((table["winner"].notna() | table["equivalent"]) & (table["metric"] == "error")).sum())

    (folder / "config.yaml").write_text(json.dumps({"studies": {"bench": study | {"seeds": study["seeds"]["max"]}}}))
    snakemake(folder)
    metrics = number_scenarios(pd.read_parquet(folder / "results/bench/metrics.parquet"), ["s"])
    for seeds in range(10, study["seeds"]["max"] + 1, 10):
        first = metrics[metrics["seed"] < seeds]
        fixed = compare(
            split_scenarios(first, ["s"], sorted(study["estimators"]), ["error"]), {"error": study["margin"]}
        )
        if count(fixed) >= count(table):
            break
    what = f"Settling {count(table)} of {len(fixed)} comparisons, against {seeds} seeds, which settle {count(fixed)}"
    print(f"| {what} | {fits:,} fits | {len(first):,} fits | {fits / len(first):.2f} | 1/3 |", flush=True)


def main() -> None:
    parts = {"release": against_release, "release-all": partial(against_release, everything=True)}
    parts |= {part.__name__: part for part in (stages, share, cores, axes, million, settled, scale)} | {
        "saga": against_saga
    }
    with tempfile.TemporaryDirectory() as folder:
        compile_kernels(Path(folder), estimators=TUNED)
        print("| Workload | Ours | Against | Ratio | At most |\n|---|---|---|---|---|")
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
