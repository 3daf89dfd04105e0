# Loads the config. The rules ask `planner` which jobs there are, and what each of them needs.

import sys
from pathlib import Path

# In a checkout, the code beside the Snakefile runs, whatever copy is installed.
if (Path(workflow.snakefile).absolute().parents[2] / "src/genvsdisc").is_dir():
    sys.path.insert(0, str(Path(workflow.snakefile).absolute().parents[2] / "src"))

from genvsdisc.cli.snakefile.planner import Planner

planner = Planner.of(workflow, config)


# Tells a cluster's jobs where this run keeps their descriptions and logs.
envvars:
    "GENVSDISC_RUN",
