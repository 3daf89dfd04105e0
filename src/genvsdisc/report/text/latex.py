"""summary.tex: the means of the study's metric as a table for a paper."""

import re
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

# LaTeX reads letters in UTF-8 itself, and pylatexenc's macros for them would need packages.
_ESCAPES = {
    code: latex
    for code, latex in get_builtin_uni2latex_dict().items()
    if code < 128 or latex.startswith(r"\ensuremath")
}
# A line break would take [ or * for its argument, and the other two would come out as something else.
_ESCAPES |= {ord(sign): f"{{{sign}}}" for sign in "[*"} | {ord("`"): r"\textasciigrave", ord("|"): r"\textbar"}
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[UnicodeToLatexConversionRule(RULE_DICT, _ESCAPES)],
    replacement_latex_protection="braces-after-macro",
    unknown_char_warning=False,
)


def escaped(text: str) -> str:
    line = _ENCODER.unicode_to_latex(re.sub(r"[\s\x00-\x1f\x7f]+", " ", text))
    return re.sub(r"-(?=-)", "-{}", line)


def _entry(row: Any) -> str:
    mean, se = to_precision(row["mean"], row["corrected_se"])
    return (f"{mean} ({se})" if se else mean or "--") + (r"$^\dagger$" if 0 < row["count"] < row["fits"] else "")


def summary_table(analysis: Analysis) -> str:
    """A ``tabular`` for booktabs: a row per point and a column per estimator."""
    labels, varying = analysis.labels, analysis.varying
    lines = [
        f"% Mean {analysis.name(analysis.metric)} (standard error). A dagger marks a mean that leaves out some fits.",
        r"% Needs \usepackage{booktabs}. Labels in scripts other than Latin need LuaLaTeX and a font that has them.",
        rf"\begin{{tabular}}{{{'l' * len(varying)}{'r' * (1 + len(labels))}}}",
        r"\toprule",
        " & ".join([*map(escaped, varying), "$n$", *map(escaped, labels)]) + r" \\",
    ]
    points = by_point(analysis, analysis.metric, _entry)
    for scenario in analysis.scenarios:
        settings = [escaped(written(scenario.settings[key])) for key in varying]
        lines.append(r"\midrule")
        lines += [" & ".join([*settings, str(n), *points[scenario.index, n]]) + r" \\" for n in scenario.sizes]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
