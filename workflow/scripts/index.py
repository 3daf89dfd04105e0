"""Publish the page that links the studies."""

from genvsdisc.study.execution.worker import run_job

run_job("genvsdisc.study.publishing.index_page.publish_index")
