"""Fit one estimator to some cells."""

from genvsdisc.study.execution.worker import run_job

run_job("genvsdisc.study.execution.compute.compute")
