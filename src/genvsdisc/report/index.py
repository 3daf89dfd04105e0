"""The page that links the studies and weighs the paper's claims against them."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from genvsdisc.analysis.claims import CONTRADICTED, SUPPORTED, UNRESOLVED, Evidence, judged
from genvsdisc.core.provenance import Provenance
from genvsdisc.report.methods import REFERENCES, run_command, software
from genvsdisc.report.table_files import write_table

# The claims that bear most on a choice of method, as questions to which the claim answers yes.
_QUESTIONS = {
    "generative_always_better": "With independent normal features, is the generative method ahead at every size?",
    "wrong_model_overtaken": "When the generative model is wrong, is it overtaken as the sample grows?",
    "dense_networks": "When two dense networks differ in a few links, does logistic regression beat separate fits?",
    "sparse_networks": "When the networks are sparse, do separate fits beat logistic regression?",
}
_ANSWERS = {SUPPORTED: "Yes.", CONTRADICTED: "No.", UNRESOLVED: "Not settled."}


def render(template: str, **values: object) -> str:
    """Fill one of the page templates, escaping every value."""
    loader = PackageLoader("genvsdisc.report")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return pages.get_template(template).render(values, references=REFERENCES)


def write_index(studies: dict[str, Path], target: Path) -> None:
    """Write the page ``target``, and claims.csv and claims.parquet beside it, from published study folders.

    The links are for a page that stands beside those folders, wherever it is written first.
    """
    entries: list[dict[str, Any]] = [
        json.loads((folder / "headline.json").read_text("utf-8"))
        | {"name": name, "link": f"{quote(folder.name)}/report.html"}
        for name, folder in studies.items()
    ]
    claims = judged(
        [
            piece | {"study": entry["name"], "link": f"{entry['link']}#{piece['claim']}", "page": entry["link"]}
            for entry in entries
            for piece in entry["claims"]
        ]
    )
    rows = [
        (claim.claim, claim.statement, claim.verdict, piece.get("study"), piece["verdict"], piece["evidence"])
        for claim in claims
        for piece in claim.evidence
        or [Evidence(claim=claim.claim, verdict=UNRESOLVED, evidence="No study bears on it.")]
    ]
    columns = ["claim", "statement", "verdict", "study", "evidence_verdict", "evidence"]
    write_table(pd.DataFrame(rows, columns=columns), target.parent, "claims")
    kinds, bearing = {entry["kind"] for entry in entries}, any(claim.evidence for claim in claims)
    # The studies that an index shows are of one config and one release.
    made: Provenance = entries[0]["made_with"] if entries else {}
    page = render(
        "index.html",
        studies=sorted(entries, key=lambda entry: not entry["known_answer"]),
        known=[entry["known_answer"] for entry in entries if entry["known_answer"]],
        claims=claims if bearing else [],
        leading=[
            (f"{_QUESTIONS[claim.claim]} {_ANSWERS[claim.verdict]}", claim.evidence[0])
            for claim in claims
            if claim.claim in _QUESTIONS and claim.evidence and claim.evidence[0]["verdict"] == claim.verdict
        ],
        bounds=any(entry.get("about_bounds") for entry in entries),
        simulated="simulation" in kinds,
        methods=_methods(kinds, bearing, made),
        rerun=run_command(made) if "config_files" in made else None,
    )
    target.write_text(page, "utf-8")


def _methods(kinds: set[str], claims: bool, made: Provenance) -> str:
    said = {
        "In each simulation, all methods were fitted to the same samples, and compared by paired intervals that hold "
        "for all of the study's comparisons at once (Hall 1992).": "simulation" in kinds,
        "On each table, all methods were scored on the same random splits, with standard errors that allow for the "
        "splits' overlap (Nadeau and Bengio 2003).": "table" in kinds,
        "The claims of Prasad et al. 2017 were judged from the simulations by fixed rules.": claims,
    }
    return " ".join([*(text for text, applies in said.items() if applies), software(made)])
