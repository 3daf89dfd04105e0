"""A whole study on a real one-node Slurm, in a network of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

PROFILES = {
    "slurm": "--slurm-status-command squeue --slurm-no-account --slurm-init-seconds-before-status-checks 1",
    "generic": "",
}


@pytest.mark.parametrize("profile", PROFILES)
def test_a_cluster_gives_the_local_numbers(profile, finished, new_project):
    if not all(map(shutil.which, ["slurmctld", "munged", "ip"])) or os.geteuid() != 0:
        pytest.skip("needs root, and Debian's slurm-wlm, munge and iproute2; .ci/run installs them")
    project = new_project("cluster")
    project.plan()
    flags = f"--profile profiles/{profile} --jobs 2 --seconds-between-status-checks 1 --retries 0 {PROFILES[profile]}"
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory() as home:
        slurm = ["unshare", "--net", "--mount", Path(__file__).with_name("one_node_slurm.sh"), home]
        done = subprocess.run(
            [*slurm, "timeout", "600", sys.executable, "-m", "snakemake", *flags.split()],
            cwd=project.folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert Path(home, "completed").read_text().count("JobState=COMPLETED") >= 4
    assert_frame_equal(project.numbers(), finished.numbers(), check_exact=True)
