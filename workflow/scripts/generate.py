"""Draw samples or splits, and record their checksums."""

from genvsdisc.study.execution.worker import run_job

run_job("genvsdisc.study.execution.compute.compute")
