"""The time and memory of whole runs of ``genvsdisc compare``."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.tables import designs
from genvsdisc.tables.table import Table


def _measure(command: list[str]) -> tuple[float, float]:
    """CPU seconds, which other work on the machine disturbs little, and the peak memory of all its processes in GB."""
    before, peak = os.times(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        except psutil.Error:
            continue
        time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"this failed: {' '.join(command)}")
    return sum(os.times()[2:4]) - sum(before[2:4]), peak / 1e9


def _wide(rng: designs.Rng) -> Table:
    table = designs.noise(rng, [40, 40], 12_000)
    table.X[table.y == 1, :20] += 1.5
    return table


def scale(cores: int = 2) -> bool:
    """Run ``compare`` on a wide and a tall table. Each must fit in 2 GB."""
    rng, passed = np.random.default_rng(0), True
    program = str(Path(sys.executable).with_name("genvsdisc"))
    for name, table in {"80 × 12,000": _wide(rng), "850 × 18, four classes": designs.four_classes(rng)}.items():
        with tempfile.TemporaryDirectory() as folder:
            frame = pd.DataFrame(table.X.round(4), columns=table.feature_names).assign(label=table.y)
            frame.to_csv(path := f"{folder}/table.csv", index=False)
            flags = ["--label", "label", "--cores", str(cores), "--out", f"{folder}/out"]
            seconds, memory = _measure([program, "compare", path, *flags])
        print(f"{name}: {seconds:.0f} s of CPU and {memory:.2f} GB.", flush=True)
        passed &= memory < 2
    return passed
