"""Publish the page that links the studies."""

from genvsdisc.study.worker import run_job

run_job("genvsdisc.study.index_page.publish_index")
