"""``python -m genvsdisc``."""

from genvsdisc.cli.main import app

app(prog_name="genvsdisc")
