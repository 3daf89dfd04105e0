"""Filling the page templates. Every value is escaped."""

from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import jinja2
from jinja2 import Environment, PackageLoader, StrictUndefined

from genvsdisc.analysis.claims.verdicts import Evidence
from genvsdisc.core.metrics import Kind
from genvsdisc.core.provenance import Provenance
from genvsdisc.core.scratch import remembered


class Headline(TypedDict):
    """headline.json: what the top of a study's page and the index say of it.

    ``findings`` is the ``answer``, but for a table, where it is the verdict in full. ``made_with`` is the part of the
    provenance that the index needs.
    """

    title: str
    design: str
    question: str
    answer: list[str]
    findings: list[str]
    warnings: list[str]
    not_ok: int
    claims: list[Evidence]
    known_answer: str | None
    kind: Kind
    made_with: Provenance


class _Remembering(Environment):
    """Compiling the templates takes longer than filling them. Their code also depends on Jinja, and on this file."""

    def compile(self, source: Any, *args: Any, **options: Any) -> Any:
        key = repr([source, args, options, jinja2.__version__]).encode() + Path(__file__).read_bytes()
        return remembered("templates", key, partial(super().compile, source, *args, **options))


def render(template: str, **values: object) -> str:
    environment = _Remembering(
        loader=PackageLoader("genvsdisc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
