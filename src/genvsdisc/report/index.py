"""The page that links the studies and weighs the paper's claims against them."""

import json
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from genvsdisc.analysis.claims.verdicts import UNRESOLVED, Evidence, judged
from genvsdisc.report.pages import render
from genvsdisc.report.table_files import write_table

_NO_EVIDENCE = Evidence(claim="", verdict=UNRESOLVED, evidence="No study bears on it.")


def write_index(studies: dict[str, Path], target: Path) -> None:
    """Write the page ``target``, and claims.csv and claims.parquet beside it, from published study folders.

    The links are for a page that stands beside those folders, wherever it is written first.
    """
    entries = [
        json.loads((folder / "headline.json").read_text("utf-8"))
        | {"name": name, "link": f"{quote(folder.name)}/report.html"}
        for name, folder in studies.items()
    ]
    claims = judged(
        piece | {"study": entry["name"], "link": entry["link"]} for entry in entries for piece in entry["claims"]
    )
    rows = [
        (claim.claim, claim.statement, claim.verdict, piece.get("study"), piece["verdict"], piece["evidence"])
        for claim in claims
        for piece in claim.evidence or [_NO_EVIDENCE]
    ]
    columns = ["claim", "statement", "verdict", "study", "evidence_verdict", "evidence"]
    target.parent.mkdir(parents=True, exist_ok=True)
    write_table(pd.DataFrame(rows, columns=columns), target.parent, "claims")
    bearing = any(claim.evidence for claim in claims)
    target.write_text(render("index.html", studies=entries, claims=claims if bearing else []), "utf-8")
