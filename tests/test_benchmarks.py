"""The benchmarks are too long to run here, but each must at least start."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("module", "flag", "expected"),
    [
        ("solvers", "--list", "Polynomial path"),
        ("tables", "--help", "speed"),
        ("inference", "--help", "edges"),
    ],
)
def test_a_benchmark_lists_what_it_measures(module, flag, expected):
    command = [sys.executable, "-m", f"benchmarks.{module}", flag]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert expected in done.stdout
