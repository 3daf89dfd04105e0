"""summary.tex: the mean errors as a table for a paper."""

import re

from genvsdisc.report.analysis import Analysis, written
from genvsdisc.report.wording import to_precision

_SPECIAL = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break or a rule, these would be read as its argument.
    "[": "{[}",
    "*": "{*}",
    "ℓ": r"$\ell$",
    "λ": r"$\lambda$",
}


def escaped(text: str) -> str:
    return re.sub(r"\s+", " ", text).translate(str.maketrans(_SPECIAL))


def summary_table(analysis: Analysis) -> str:
    """A ``tabular`` for booktabs: a row per cell and a column per estimator."""
    labels, varying = analysis.labels, analysis.varying
    lines = [
        "% Mean 0-1 error (standard error). A dagger marks a mean that leaves out some fits.",
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{'l' * len(varying)}{'r' * (1 + len(labels))}}}",
        r"\toprule",
        " & ".join([*map(escaped, varying), "$n$", *map(escaped, labels)]) + r" \\",
    ]
    errors = analysis.summary[analysis.summary["metric"] == "error"]
    for scenario, (_, rows) in zip(analysis.scenarios, errors.groupby("scenario"), strict=True):
        settings = [escaped(written(scenario.settings[key])) for key in varying]
        entries = {}
        for row in rows.to_dict("records"):
            mean, se = to_precision(row["mean"], row["se"])
            dagger = r"$^\dagger$" if 0 < row["count"] < row["fits"] else ""
            entries[row["n"], row["estimator"]] = (f"{mean} ({se})" if se else mean or "--") + dagger
        lines.append(r"\midrule")
        for n in scenario.sizes:
            lines.append(" & ".join([*settings, str(n), *(entries.get((n, x), "--") for x in labels)]) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
