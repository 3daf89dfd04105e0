"""Fit one estimator to some cells."""

from genvsdisc.study.worker import run_job

run_job("genvsdisc.study.compute.compute")
