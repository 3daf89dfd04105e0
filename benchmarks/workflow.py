"""The whole workflow beside its peers: a loop over saga, an empty Snakefile, and itself at other sizes.

Run alone, from the top of a checkout: ``python -m benchmarks.workflow [saga] [scale] [cores]``.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
GRID = {"model": "isotropic", "p": 512, "s": [4, 16, 64], "n": list(range(25, 401, 25)), "seeds": 20}
PAPER = {
    "gen-thresh": {"method": "thresholded_means", "penalty": {"rate": 1}},
    "logistic": {"method": "logistic", "penalty": {"rate": 1}},
}
QUARTER = {"quarter": {"method": "logistic", "penalty": {"rate": 0.25}}}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Cost:
    """Of a command and all that it started. ``megabytes`` is the peak of the largest single process."""

    wall: float
    cpu: float
    megabytes: float


def measure(*command: object) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([*map(str, command)], stdout=output, stderr=output, env=os.environ | ONE_THREAD)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            sys.exit(output.read())
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def snakemake(folder: Path, *flags: str, cores: int = 2, snakefile: Path = ROOT / "Snakefile") -> Cost:
    return measure(sys.executable, "-m", "snakemake", "-s", snakefile, "-d", folder, "--cores", cores, *flags)


def project(scratch: Path, **study: object) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / "config.yaml").write_text(json.dumps({"studies": {"bench": GRID | {"estimators": PAPER} | study}}))
    return folder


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
    ours = snakemake(project(scratch, estimators=PAPER | QUARTER))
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


def cores(scratch: Path) -> None:
    tuned = {"logistic-cv": {"method": "logistic", "penalty": {"cv": {"folds": 10}}}}
    slow = {"p": 6000, "s": 64, "n": 1000, "estimators": tuned}
    studies = {
        "One scenario, 20 slow seeds": slow,
        "The same with twice the rows": slow | {"n": 2000},
        "Figure 2 grid, tuned": {"estimators": tuned},
    }
    for what, study in studies.items():
        one, two = (snakemake(project(scratch, **study), cores=count).wall for count in (1, 2))
        row(f"{what}: two cores against one", two, one, "s", f"1/{one / two:.2f}", "1/1.7")


def main() -> None:
    parts = {"saga": against_saga, "scale": scale, "cores": cores}
    with tempfile.TemporaryDirectory() as folder:
        snakemake(project(Path(folder), seeds=1, estimators=QUARTER))  # compiles the kernels
        print("| Workload | Ours | Against | Ratio | At most |\n|---|---|---|---|---|")
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
