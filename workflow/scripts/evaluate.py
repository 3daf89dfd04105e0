"""Work out the errors and bounds of some fits."""

from genvsdisc.study.execution.worker import run_job

run_job("genvsdisc.study.execution.compute.compute")
