"""Time our solvers and their peers at the same KKT residual, on one thread, and print Markdown tables."""

import argparse
import os
import platform
import sys
from importlib import import_module
from pathlib import Path

MODULES = ("logistic", "glasso", "fused", "dtrace", "lda", "resources", "whole_study")
"""Each has WORKLOADS, a dict from a name to a function that takes the Peers and returns a Row or a Figure."""


def processor() -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if line.startswith("model name")] if info.exists() else []
    return names[0].partition(":")[2].strip() if names else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.solvers", description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the workloads whose names start with one of these")
    parser.add_argument("--without", nargs="+", metavar="PEER", default=[], help="peers to leave out")
    parser.add_argument("--list", action="store_true", help="print the workloads' names and stop")
    arguments = parser.parse_args()
    # Set before NumPy is first imported, and inherited by the peers.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    os.environ["NUMBA_NUM_THREADS"] = "1"
    from benchmarks.solvers.measure import Skipped, tables
    from benchmarks.solvers.peers import ENVIRONMENTS, Peers

    workloads = {}
    for module in MODULES:
        workloads |= import_module(f"benchmarks.solvers.{module}").WORKLOADS
    if arguments.list:
        print(*workloads, sep="\n")
        return
    starts = tuple(start.lower() for start in arguments.only or [""])
    if unknown := [start for start in starts if not any(name.lower().startswith(start) for name in workloads)]:
        parser.error(f"no workload starts with {unknown[0]!r}. Choose from: {', '.join(workloads)}")
    if unknown := [name for name in arguments.without if name not in ENVIRONMENTS]:
        parser.error(f"there is no peer {unknown[0]!r}. Choose from: {', '.join(ENVIRONMENTS)}")
    results = {}
    with Peers(arguments.without) as peers:
        for name in (name for name in workloads if name.lower().startswith(starts)):
            print(f"running {name}", file=sys.stderr, flush=True)
            try:
                results[name] = workloads[name](peers)
            except Skipped as reason:
                results[name] = reason
    print(f"{processor()}, {os.cpu_count()} cores, Python {platform.python_version()}. ", end="")
    print("".join(f"{name} {version}. " for name, version in peers.versions.items()), end="")
    print("CPU milliseconds on one thread, best of several runs.\n")
    print(tables(results))


if __name__ == "__main__":
    main()
