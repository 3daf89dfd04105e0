"""The packaged workflow runs with no checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]


def test_a_wheel_runs_the_main_job_without_writing_to_site_packages(tmp_path):
    def call(*command, folder=tmp_path):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    venv = tmp_path / "an environment"
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    (wheel,) = tmp_path.glob("*.whl")
    call(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-deps", "--no-index", wheel)
    # The dependencies come from this environment, whose own .pth files are not followed.
    (site,) = venv.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    installed = {path: path.stat().st_mtime_ns for path in site.rglob("*")}

    project = tmp_path / "my project"
    project.mkdir()
    call(venv / "bin/genvsdisc", "init", folder=project)
    with (project / "Snakefile").open("a") as file:
        file.write('rule mine:\n    input: "results/figure2/coefficients.parquet"\n    output: "mine.parquet"\n')
        file.write('    shell: "cp {input} {output}"\n')
    call(venv / "bin/genvsdisc", "run", "all", "mine", "--cores", "2", folder=project)
    assert len(pd.read_parquet(project / "mine.parquet")) == 3 * 16 * 20 * 2 * 512

    metrics = pd.read_csv(project / "results/figure2/metrics.csv")
    assert len(metrics) == 3 * 16 * 20 * 2
    assert (metrics.status == "ok").all()
    assert {path: path.stat().st_mtime_ns for path in site.rglob("*")} == installed
