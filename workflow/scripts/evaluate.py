"""Work out the errors and bounds of some fits."""

from genvsdisc.study.worker import run_job

run_job("genvsdisc.study.compute.compute")
