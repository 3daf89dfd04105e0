"""summary.tex: the mean errors as a table for a paper."""

import re

from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import to_precision, written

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
    # These would join their neighbours in a ligature, or come out as a closing quotation mark.
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}
# Symbols that pdfLaTeX knows only in mathematics.
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_SYMBOLS = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True))
_SYMBOLS |= {"ℓ": "ell", "∞": "infty", "√": "surd", "≤": "leq", "≥": "geq", "≈": "approx", "≠": "neq"}
_SPECIAL |= {symbol: f"$\\{name}$" for symbol, name in _SYMBOLS.items()} | {"−": "$-$"}
_SPECIAL |= {symbol: f"$_{digit}$" for digit, symbol in enumerate("₀₁₂₃₄₅₆₇₈₉")}


def escaped(text: str) -> str:
    line = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).translate(str.maketrans(_SPECIAL))
    return re.sub(r"-(?=-)", "-{}", line)


def summary_table(analysis: Analysis) -> str:
    """A ``tabular`` for booktabs: a row per cell and a column per estimator."""
    labels, varying = analysis.labels, analysis.varying
    lines = [
        "% Mean 0-1 error (standard error). A dagger marks a mean that leaves out some fits.",
        r"% Needs \usepackage{booktabs}. Labels in scripts other than Latin need LuaLaTeX and a font that has them.",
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
