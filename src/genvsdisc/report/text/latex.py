"""summary.tex: the means of the study's metric as a table for a paper."""

import re
import unicodedata
from typing import Any

from pylatexenc.latexencode import (
    RULE_DICT,
    UnicodeToLatexConversionRule,
    UnicodeToLatexEncoder,
    get_builtin_uni2latex_dict,
)

from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import to_precision, written
from genvsdisc.report.text.page_tables import by_point

# What LaTeX can set with no package: letters that it reads in UTF-8 itself, and signs that have a macro.
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_LETTERS = "ßæÆøØœŒłŁı¡¿£§°µ½¼¾©®–—‘’“”…†‡•€"
_SIGNS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩℓ≤≥≠≈∞√−∑∈→←∂"
_ESCAPES = {code: latex for code, latex in get_builtin_uni2latex_dict().items() if code < 128 or chr(code) in _SIGNS}
_ESCAPES |= {ord(sign): rf"\ensuremath{{\{name}}}" for sign, name in zip("×·±", ("times", "cdot", "pm"), strict=True)}
_ESCAPES |= {ord(sign): rf"\ensuremath{{_{digit}}}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_ESCAPES |= {ord(sign): rf"\ensuremath{{^{digit}}}" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
# pdfLaTeX stops at any other character, so it gets the character's number.
_OTHER = r"\providecommand{\otherletter}[2]{\ifdefined\Umathchar#1\else[U+#2]\fi}"
# A line break would take [ or * for its argument, and the other two would come out as something else.
_ESCAPES |= {ord(sign): f"{{{sign}}}" for sign in "[*"} | {ord("`"): r"\textasciigrave", ord("|"): r"\textbar"}
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[UnicodeToLatexConversionRule(RULE_DICT, _ESCAPES)],
    replacement_latex_protection="braces-after-macro",
    unknown_char_warning=False,
)


def escaped(text: str) -> str:
    line = unicodedata.normalize("NFC", re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text))
    return re.sub(r"-(?=-)", "-{}", "".join(map(_character, line)))


def _character(sign: str) -> str:
    base, *marks = unicodedata.normalize("NFD", sign)
    accented = ord(sign) < 0x180 and base.isascii() and all(mark in _ACCENTS for mark in marks)
    if accented or sign in _LETTERS or ord(sign) in _ESCAPES:
        return str(_ENCODER.unicode_to_latex(sign))
    return rf"\otherletter{{{sign}}}{{{ord(sign):04X}}}"


def _entry(row: Any) -> str:
    mean, se = to_precision(row["mean"], row["corrected_se"])
    return (f"{mean} ({se})" if se else mean or "--") + (r"$^\dagger$" if 0 < row["count"] < row["fits"] else "")


def summary_table(analysis: Analysis) -> str:
    """A ``tabular`` for booktabs: a row per point and a column per estimator."""
    labels, varying = analysis.labels, analysis.varying
    lines = [
        f"% Mean {analysis.name(analysis.metric)} (standard error). A dagger marks a mean that leaves out some fits.",
        r"% Needs \usepackage{booktabs}. Scripts other than Latin show as numbers, except in LuaLaTeX or XeLaTeX.",
        rf"\begin{{tabular}}{{{'l' * len(varying)}{'r' * (1 + len(labels))}}}",
        r"\toprule",
        " & ".join([*map(escaped, varying), "$n$", *map(escaped, labels)]) + r" \\",
    ]
    points = by_point(analysis, analysis.metric, _entry)
    for scenario in analysis.scenarios:
        settings = [escaped(written(scenario.settings[key])) for key in varying]
        lines.append(r"\midrule")
        lines += [" & ".join([*settings, str(n), *points[scenario.index, n]]) + r" \\" for n in scenario.sizes]
    if any(r"\otherletter" in line for line in lines):
        lines.insert(2, _OTHER + "%")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
