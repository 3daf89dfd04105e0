"""summary.tex: the means of the study's metric as a table for a paper."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from pylatexenc.latexencode import (
    RULE_DICT,
    UnicodeToLatexConversionRule,
    UnicodeToLatexEncoder,
    get_builtin_uni2latex_dict,
)

from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import to_precision, written
from genvsdisc.settings.errors import InputError, suggest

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


@cache
def escaped(text: str) -> str:
    line = unicodedata.normalize("NFC", re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text))
    return re.sub(r"-(?=-)", "-{}", "".join(map(_character, line)))


def _character(sign: str) -> str:
    base, *marks = list(unicodedata.normalize("NFD", sign))
    accented = ord(sign) < 0x180 and base.isascii() and all(mark in _ACCENTS for mark in marks)
    if accented or sign in _LETTERS or ord(sign) in _ESCAPES:
        return str(_ENCODER.unicode_to_latex(sign))
    return rf"\otherletter{{{sign}}}{{{ord(sign):04X}}}"


def _entry(row: Any) -> str:
    mean, se = to_precision(row["mean"], row["corrected_se"])
    return (f"{mean} ({se})" if se else mean or "--") + (r"$^\dagger$" if 0 < row["count"] < row["fits"] else "")


def summary_table(
    analysis: Analysis, metrics: Sequence[str] = (), rows: Sequence[str] = (), columns: Sequence[str] = ("estimator",)
) -> str:
    """A ``tabular`` for booktabs. Whatever varies and is in neither ``rows`` nor ``columns`` joins the rows."""
    metrics, axes = metrics or [analysis.metric], [*analysis.keys, "n", "estimator", "metric"]
    asked = [("metric", name, analysis.summary["metric"].unique()) for name in metrics]
    for kind, name, known in [*asked, *(("setting", name, axes) for name in (*rows, *columns))]:
        if name not in known:
            raise InputError(f"the study has no {kind} {name!r} to show. {suggest(name, known)}")
    means = pd.concat(map(analysis.means, metrics)).join(analysis.settings, on="scenario")
    varying = [*analysis.varying, "n", *(key for key in ("estimator", "metric") if means[key].nunique() > 1)]
    rows = [key for key in dict.fromkeys([*rows, *varying]) if key not in columns]

    def shown(key: str, value: Any) -> str:
        return str(value) if key == "n" else escaped(analysis.name(value) if key == "metric" else written(value))

    def title(key: str) -> str:
        return "$n$" if key == "n" else key.capitalize() if key in ("estimator", "metric") else escaped(key)

    def heading(key: str, value: Any) -> str:
        return shown(key, value) if key in ("estimator", "metric") else f"{title(key)} = {shown(key, value)}"

    def in_order(keys: Sequence[str]) -> list[dict[str, Any]]:
        """Sizes rise, estimators keep the study's order, and other settings that in which they appear."""
        places = {"n": means["n"], "estimator": means["estimator"].map(analysis.labels.index)}
        ranks = [places[key] if key in places else pd.factorize(means[key], use_na_sentinel=False)[0] for key in keys]
        return (means.iloc[np.lexsort(ranks[::-1])] if keys else means).to_dict("records")

    def line(point: dict[str, Any]) -> tuple[str, ...]:
        return tuple(shown(key, point[key]) for key in rows)

    def column(point: dict[str, Any]) -> str:
        return ", ".join(heading(key, point[key]) for key in columns) or "Mean"

    headings = list(dict.fromkeys(map(column, in_order(columns))))
    entries: dict[tuple[str, ...], dict[str, str]] = {}
    for point in in_order(rows):
        entries.setdefault(line(point), {})[column(point)] = _entry(point)
    names = ", ".join(" ".join(analysis.name(metric).split()) for metric in metrics)
    lines = [
        f"% Mean {names} (standard error). A dagger marks a mean that leaves out some fits.",
        r"% Needs \usepackage{booktabs}. Scripts other than Latin show as numbers, except in LuaLaTeX or XeLaTeX.",
        rf"\begin{{tabular}}{{{''.join('r' if key == 'n' else 'l' for key in rows)}{'r' * len(headings)}}}",
        r"\toprule",
        " & ".join([*map(title, rows), *headings]) + r" \\",
    ]
    for _, block in groupby(entries, lambda labels: labels[:-1]):
        lines.append(r"\midrule")
        lines += [" & ".join([*key, *(entries[key].get(name, "--") for name in headings)]) + r" \\" for key in block]
    if any(r"\otherletter" in line for line in lines):
        lines.insert(2, _OTHER + "%")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
