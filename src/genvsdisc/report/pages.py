"""Filling the page templates. Every value is escaped."""

from typing import TypedDict

from jinja2 import Environment, PackageLoader, StrictUndefined

from genvsdisc.analysis.claims.verdicts import Evidence
from genvsdisc.core.metrics import Kind
from genvsdisc.core.provenance import Provenance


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


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("genvsdisc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
