"""Whether the verdict of ``genvsdisc compare`` is fair, holds its level, and comes quickly."""
