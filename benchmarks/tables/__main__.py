"""Check what docs/benchmarks.md claims of ``genvsdisc compare``. The exit status is 1 if a claim fails.

    python -m benchmarks.tables [fair] [shuffled] [coverage] [power] [pilots] [blanks] [speed] [tall]
        [--runs N] [--data FOLDER]

The folder holds ionosphere.csv, pima.csv and the folder corpus, which the project may not redistribute.
"""

import argparse
import os
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks.tables import levels, pilots
from benchmarks.tables.fair import fair
from benchmarks.tables.speed import speed, tall

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("checks", nargs="*", help="all by default")
parser.add_argument("--runs", type=int, help="for each simulation, in place of its own number")
parser.add_argument("--data", type=Path, default=os.environ.get("GENVSDISC_DATA"))
parser.add_argument("--cores", type=int, default=2, help="for pilots")
arguments = parser.parse_args()
runs = {"runs": arguments.runs} if arguments.runs else {}
checks = {
    "fair": lambda: fair(arguments.data),
    "shuffled": lambda: levels.shuffled(**runs),
    "coverage": lambda: levels.coverage(**runs),
    "power": lambda: levels.power(**runs),
    "pilots": lambda: pilots.check(arguments.data, arguments.cores, **runs),
    "blanks": lambda: pilots.blanks(arguments.data, **runs),
    "speed": lambda: speed(arguments.data),
    "tall": tall,
}
if unknown := set(arguments.checks) - set(checks):
    parser.error(f"there is no check {unknown.pop()!r}. Choose from: {', '.join(checks)}.")
failed = [name for name in arguments.checks or checks if not checks[name]()]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
