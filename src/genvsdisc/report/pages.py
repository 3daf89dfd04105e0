"""Filling the page templates. Every value is escaped."""

from typing import TypedDict

from jinja2 import Environment, PackageLoader, StrictUndefined

from genvsdisc.analysis.claims.verdicts import Evidence


class Headline(TypedDict):
    """headline.json: what the top of a study's page and the index say of it. A finding may have several lines."""

    title: str
    design: str
    findings: list[str]
    warnings: list[str]
    not_ok: int
    claims: list[Evidence]
    known_answer: str | None


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("genvsdisc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
