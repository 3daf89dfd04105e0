"""Publish one study."""

from genvsdisc.study.worker import run_job

run_job("genvsdisc.study.aggregate.aggregate")
