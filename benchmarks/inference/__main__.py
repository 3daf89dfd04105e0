"""Measure the tests, intervals and warnings, as Markdown tables.

    python -m benchmarks.inference [CHECK ...] [--scale 0.1] [--data FOLDER]

The exit status is 1 if a design misses its mark. The folder holds sachs.csv and alon_colon.csv, which the project may
not redistribute; without it their designs are left out.
"""

import argparse
import os
import sys
import time
from importlib import import_module
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

CHECKS = ("edges", "features", "crossings", "confounding", "new_rows", "seeds", "claims")
"""Each has ``tables(scale, data)``, which yields tables: iterables of (a row's cells by heading, whether it passes)."""

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("checks", nargs="*", help=f"any of {', '.join(CHECKS)}; all by default")
parser.add_argument("--scale", type=float, default=1.0, help="the share of the full number of runs to make")
parser.add_argument("--data", type=Path, default=os.environ.get("GENVSDISC_DATA"))
arguments, missed = parser.parse_args(), 0
for check in arguments.checks or CHECKS:
    start = time.process_time()
    for table in import_module(f"{__package__}.{check}").tables(arguments.scale, arguments.data):
        for index, (cells, passes) in enumerate(table):
            if not index:
                print(f"\n| {' | '.join(cells)} |\n|{'---|' * len(cells)}")
            print(f"| {' | '.join(cells.values())} |{'' if passes else ' MISSED'}", flush=True)
            missed += not passes
    print(f"\n{check}: {time.process_time() - start:.0f} s of CPU")
sys.exit(f"{missed} designs missed their mark." if missed else 0)
