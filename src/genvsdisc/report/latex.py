"""summary.tex: the means of the study's metric as a table for a paper."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import pandas as pd
from pylatexenc.latexencode import get_builtin_uni2latex_dict

from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import with_error, written
from genvsdisc.settings.errors import require

_NAMED = ("estimator", "metric")
# What LaTeX can set with no package: letters that it reads in UTF-8 itself, and signs that have a macro.
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_LETTERS = "ßæÆøØœŒłŁı¡¿£§°µ½¼¾©®–—‘’“”…†‡•€"
_SIGNS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩℓ≤≥≠≈∞√−∑∈→←∂"
_ESCAPES = {code: latex for code, latex in get_builtin_uni2latex_dict().items() if code < 128 or chr(code) in _SIGNS}
_ESCAPES |= {ord(sign): rf"\ensuremath{{\{name}}}" for sign, name in zip("×·±", ("times", "cdot", "pm"), strict=True)}
_ESCAPES |= {ord(sign): rf"\ensuremath{{_{digit}}}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_ESCAPES |= {ord(sign): rf"\ensuremath{{^{digit}}}" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
# pdfLaTeX stops at any other character, so it gets the character's number.
_OTHER = r"\providecommand{\otherletter}[2]{\ifdefined\Umathchar#1\else[U+#2]\fi}%"
# A line break would take [ or * for its argument, and the other two would come out as something else.
_ESCAPES |= {ord(sign): f"{{{sign}}}" for sign in "[*"} | {ord("`"): r"\textasciigrave", ord("|"): r"\textbar"}


@cache
def escaped(text: str) -> str:
    line = unicodedata.normalize("NFC", re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text))
    return re.sub(r"-(?=-)", "-{}", "".join(map(_character, line)))


def _character(sign: str) -> str:
    base, *marks = list(unicodedata.normalize("NFD", sign))
    accented = ord(sign) < 0x180 and base.isascii() and all(mark in _ACCENTS for mark in marks)
    if accented or sign in _LETTERS or ord(sign) in _ESCAPES:
        # Braces end a macro's name, which would otherwise run into the next letter.
        return re.sub(r"\\[a-zA-Z]+$", r"\g<0>{}", sign.translate(_ESCAPES))
    return rf"\otherletter{{{sign}}}{{{ord(sign):04X}}}"


def summary_table(
    analysis: Analysis, metrics: Sequence[str] = (), rows: Sequence[str] = (), columns: Sequence[str] = ("estimator",)
) -> str:
    """Return a ``tabular`` for booktabs. Whatever varies and is in neither ``rows`` nor ``columns`` joins the rows."""
    metrics = metrics or [analysis.metric]
    require(metrics, analysis.summary["metric"].unique(), "the study has no metric")
    require([*rows, *columns], [*analysis.keys, "n", "estimator", "metric"], "the study has no setting")
    means = pd.concat(map(analysis.means, metrics)).join(analysis.settings, on="scenario")
    means["metric"] = means["metric"].map(analysis.name)
    varying = [*analysis.varying, "n", *(key for key in _NAMED if means[key].nunique() > 1)]
    rows = [key for key in dict.fromkeys([*rows, *varying]) if key not in columns]
    # Sizes rise, estimators keep the study's order, and other settings that in which they appear.
    ranks = means.apply(lambda column: pd.factorize(column, use_na_sentinel=False)[0])
    ranks = ranks.assign(n=means["n"], estimator=means["estimator"].map(analysis.labels.index))

    def title(key: str) -> str:
        return "$n$" if key == "n" else key.capitalize() if key in _NAMED else escaped(key)

    lines, headings, entries = {}, {}, {}
    for point, rank in zip(means.to_dict("records"), ranks.to_dict("records"), strict=True):
        line, column = (tuple(rank[key] for key in keys) for keys in (rows, columns))
        lines[line] = [escaped(written(point[key])) for key in rows]
        parts = [("" if key in _NAMED else f"{title(key)} = ") + escaped(written(point[key])) for key in columns]
        headings[column] = ", ".join(parts) or "Mean"
        dagger = r"$^\dagger$" if 0 < point["count"] < point["fits"] else ""
        entries[line, column] = with_error(point["mean"], point["corrected_se"]) + dagger
    headings = dict(sorted(headings.items()))
    text = [
        rf"\begin{{tabular}}{{{''.join('r' if key == 'n' else 'l' for key in rows)}{'r' * len(headings)}}}",
        r"\toprule",
        " & ".join([*map(title, rows), *headings.values()]) + r" \\",
    ]
    for _, block in groupby(sorted(lines), lambda line: line[:-1]):
        text.append(r"\midrule")
        text += [" & ".join([*lines[x], *(entries.get((x, y)) or "--" for y in headings)]) + r" \\" for x in block]
    names = " ".join(", ".join(means["metric"].unique()).split())
    notes = [
        f"% Mean {names} (standard error). A dagger marks a mean that leaves out some fits.",
        r"% Needs \usepackage{booktabs}. Scripts other than Latin show as numbers, except in LuaLaTeX or XeLaTeX.",
        *([_OTHER] if r"\otherletter" in "".join(text) else []),
    ]
    return "\n".join([*notes, *text, r"\bottomrule", r"\end{tabular}", ""])
