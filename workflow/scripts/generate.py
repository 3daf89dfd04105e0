"""Draw samples or splits, and record their checksums."""

from genvsdisc.study.worker import run_job

run_job("genvsdisc.study.compute.compute")
