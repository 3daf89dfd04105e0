"""The commands that a page offers. Users' text in them is quoted for a shell."""

import json
import os
import shlex
from typing import NamedTuple

from genvsdisc.analysis.results import StudyResults
from genvsdisc.core.provenance import Provenance


class Command(NamedTuple):
    where: str
    command: str


def run_command(record: Provenance, *studies: str) -> str:
    files = record.get("config_files", [])
    words = ["genvsdisc", "run", *studies, "--cores", "all"]
    words += [] if files == ["config.yaml"] else [word for file in files for word in ("--configfile", file)]
    for key, value in record.get("overrides", {}).items():
        # Whether cells were made again is no part of a result.
        words += [] if key == "recompute" else ["--config", f"{key}={json.dumps(value, ensure_ascii=False)}"]
    return shlex.join(words)


def rerun(results: StudyResults, up: str) -> Command | None:
    """``up`` leads from the page's folder to the study's."""
    record = results.provenance
    if "directory" not in record:
        return None
    folder = os.path.normpath(up + record["directory"])
    place = {".": "this page's folder", "../..": "the project's folder, two above this page's"}
    where = (
        f"Run this in {place.get(folder, f'the folder {folder}, as seen from this page')}. It computes only what the "
        "cache lacks; add --config recompute=generate to compute everything afresh."
    )
    return Command(where, run_command(record, results.name))


def predict(results: StudyResults) -> Command | None:
    if not (chosen := results.verdict and results.verdict["recommended"]):
        return None
    where = (
        f"The recommended model is {chosen['estimator']}, fitted to all the samples and calibrated on the held-out "
        "ones. To apply it to a file of new samples with the same features, run this in this page's folder:"
    )
    return Command(where, "genvsdisc predict . new_samples.csv --out predictions.csv")
