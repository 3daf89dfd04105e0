"""Publish one study."""

from genvsdisc.study.execution.worker import run_job

run_job("genvsdisc.study.publishing.aggregate.aggregate")
