"""final_fits.npz: each estimator fitted to all rows, with all that it takes to apply it to new ones.

The file has parts, each a layout with its arrays, whose members are named ``part/name``. Text is stored as UTF-8.
"""

import io
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from genvsdisc.analysis.verdict.calibration import Calibration, OperatingPoint
from genvsdisc.analysis.verdict.recommendation import FinalModels, log_odds
from genvsdisc.analysis.verdict.record import Verdict
from genvsdisc.analysis.verdict.sentences import decision_rule
from genvsdisc.analysis.wording import percent
from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.rules import Rule, checked_decision, class_scores, log_probabilities, predicted_classes
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.compare.plain_data import LAYOUT, flatten, rebuild
from genvsdisc.tables.correction import Correction
from genvsdisc.tables.distribution import Extent, Imputer, extent_of, learn_imputer
from genvsdisc.tables.new_rows import new_row_options, read_new_rows
from genvsdisc.tables.preparation import Coding
from genvsdisc.tables.table import Table, Template
from genvsdisc.tables.words import listing

FILE = "final_fits.npz"
FORMAT = 2
_LEVELS = (np.arange(1000) + 0.5) / 1000


class FinalFit(NamedTuple):
    """A fit to all rows, with its preparation. The rule's decisions are log-odds if it is ``calibrated``."""

    correction: Correction
    coding: Coding
    rule: Rule
    calibrated: bool


class About(NamedTuple):
    """What the final fits share. Format 1 ends with ``why_not``: its fits are applied as they were fitted.

    Attributes
    ----------
    reading : the table's options that hold for new rows too.
    default : the estimator that predicts unless another is named.
    informed : whether the study found that it beats guessing.
    why_not : by label, why a fit is not stored; None if it is.
    quantiles : by label, those of the positive class's held-out log-odds, outside that class and in it.
    """

    template: Template
    extent: Extent
    reading: dict[str, Any]
    default: str | None
    informed: bool
    why_not: dict[str, str | None]
    point: OperatingPoint | None = None
    imputer: Imputer | None = None
    calibrations: dict[str, Calibration] | None = None
    quantiles: dict[str, Floats] | None = None


@dataclass(frozen=True)
class FinalModel:
    """One estimator as it is handed over: its preparation, rule, calibration and threshold."""

    label: str
    about: About
    fit: FinalFit
    point: OperatingPoint | None

    @property
    def calibration(self) -> Calibration | None:
        return (self.about.calibrations or {}).get(self.label)

    def classify(self, X: Floats, blank: Bools) -> tuple[Ints, Floats]:
        """Return the class codes and probabilities of rows that ``fit.correction`` has been applied to."""
        X = self.about.imputer.fill(X) if self.about.imputer else X
        decision = checked_decision(self.fit.rule, self.fit.coding.transform(X), len(self.about.template.class_names))
        if self.calibration is None or self.point is None:
            chances = np.exp(log_probabilities(class_scores(decision)))
            return predicted_classes(decision), chances if self.fit.calibrated else chances * np.nan
        logits = self.point.or_shares(self.calibration.logits(decision), blank)
        return self.point.classes(logits), np.exp(self.point.log_probabilities(logits))

    def describe(self) -> Iterator[str]:
        """Say how rows get their classes, and what to expect where that is not the rule of the report."""
        if (point := self.point) is None:
            yield "These fits are from an earlier release, and not calibrated. A row is given its likeliest class."
            return
        positive, prevalence = self.about.template.class_names[point.positive], point.priors[point.positive]
        if point.prevalence is not None:
            yield f"The probabilities are for a population in which {100 * prevalence:.3g}% are {positive!r}."
        yield decision_rule(positive, point.threshold, point.balanced)
        if point is not self.about.point and point.threshold is not None and self.about.quantiles:
            shift = logit(prevalence) - logit(point.shares[point.positive])
            false, true = (self.about.quantiles[self.label] + shift >= logit(point.threshold)).mean(axis=1)
            with np.errstate(invalid="ignore"):
                ppv = prevalence * true / (prevalence * true + (1 - prevalence) * false)
                npv = (1 - prevalence) * (1 - false) / (1 - prevalence * true - (1 - prevalence) * false)
            yield (
                f"On held-out rows that gives a sensitivity of {percent(true, 0)} and a specificity of "
                f"{percent(1 - false, 0)}: a positive predictive value of {percent(ppv)}, and a negative one of "
                f"{percent(npv)}. For their intervals, run compare with the same flags."
            )


def describe_models(table: Table, seen: Table, reading: dict[str, Any], found: Verdict, models: FinalModels) -> About:
    """Gather what the final fits share. ``seen`` is the table after its correction."""
    point, chosen = models.point, found["recommended"]
    usable = {label: own for label, own in models.candidates.items() if not models.why_not[label]}
    calibrations = {label: own.calibration for label, own in usable.items() if own.calibration}
    quantiles = {}
    for label, (logits, rows, weights) in ((label, own.held_out) for label, own in usable.items()):
        odds, positive = log_odds(logits, point.positive), table.y[rows] == point.positive
        sides = (
            np.quantile(odds[side], _LEVELS, weights=weights[side], method="inverted_cdf")
            for side in (~positive, positive)
        )
        quantiles[label] = np.array(list(sides))
    fallback = (
        found["best"]
        if found["best"] in usable
        else min(usable, key=lambda label: usable[label].scores["log_loss"]["estimate"] or 0, default=found["best"])
    )
    default = chosen["estimator"] if chosen else fallback
    shared = table.template, extent_of(seen), reading, default, chosen is not None, models.why_not
    return About(*shared, point, learn_imputer(seen), calibrations, quantiles)


def load_model(
    folder: Path, estimator: str | None = None, prevalence: float | None = None, threshold: float | None = None
) -> FinalModel:
    """Load a study's final model, by default the recommended one. Other arguments replace the study's own."""
    about = About(*_read(folder, "about"))
    label, stored = estimator or about.default, [label for label, reason in about.why_not.items() if reason is None]
    if label is not None and label not in about.why_not:
        raise InputError(f"there is no estimator {label!r} for --estimator. {suggest(label, about.why_not)}")
    if label is None or about.why_not[label]:
        reason = f"{label!r} cannot predict. {about.why_not[label]}" if label else "no estimator can predict."
        raise InputError(reason + (f" Or choose with --estimator among {listing(stored)}." if stored else ""))
    for name, value in {"prevalence": prevalence, "threshold": threshold}.items():
        if value is not None and not 0 < value < 1:
            raise InputError(f"--{name} is {value:g}. Give a share above 0 and below 1, such as 0.05 for 5%.")
    point, given = about.point, {"prevalence": prevalence, "chosen_threshold": threshold}
    if changes := {name: value for name, value in given.items() if value is not None}:
        if point is None:
            raise InputError("--prevalence and --threshold need calibrated fits. Run compare again to make them.")
        point = replace(point, **changes)  # type: ignore[arg-type]
    return FinalModel(label, about, FinalFit(*_read(folder, str(list(about.why_not).index(label)))), point)


def why_not_stored(record: Mapping[str, Any]) -> str | None:
    if LAYOUT in record:
        return None
    if "not_plain" in record:
        return (
            f"Its rule, a {record['not_plain'].rpartition('.')[2]}, is not plain data, and nothing is stored as a "
            "pickle: only built-in, linear and quadratic rules can be stored. --test still scores it."
        )
    return f"Its fit to all rows gave no rule ({record['status']}). {record['message']}".strip()


def pack(about: About, records: Mapping[str, Mapping[str, Any]]) -> bytes:
    """Return the bytes of the file. ``records`` are the stored cells of the final fits, by label."""
    parts = {"about": flatten(about)} | {str(i): records[label] for i, label in enumerate(about.why_not)}
    members: dict[str, Any] = {
        f"{part}/{name}": np.frombuffer(value.encode(), np.uint8) if name == LAYOUT else value
        for part, flat in parts.items()
        for name, value in flat.items()
        if name.startswith(LAYOUT)
    }
    np.savez_compressed(buffer := io.BytesIO(), format=FORMAT, **members)
    return buffer.getvalue()


def _read(folder: Path, part: str) -> Any:
    if not (path := folder / FILE).is_file():
        raise InputError(
            f"{folder} holds no {FILE}. Name the --out folder of genvsdisc compare, or a table study's folder of "
            "results. If an earlier release made it, run that command again."
        )
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            if (found := int(archive["format"])) > FORMAT:
                raise InputError(f"{path} has the format {found}, from a later release. Upgrade genvsdisc.")
            flat = {name.partition("/")[2]: archive[name] for name in archive.files if name.startswith(f"{part}/")}
        return rebuild(flat | {LAYOUT: flat[LAYOUT].tobytes()})
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error!s:.100}). Run the command that made it again.") from None


def predict(
    model: FinalModel,
    table: str | Path,
    *,
    frame: pd.DataFrame | None = None,
    warn: Callable[[str], None] = warnings.warn,
    **reading: Any,
) -> pd.DataFrame:
    """Return the identifier, ``prediction`` and each ``probability_<class>`` of every row, in the table's order.

    ``reading`` adds to the options that the training table was read with. If a ``frame`` is given, it is the table.
    """
    about, classes = model.about, model.about.template.class_names
    options = new_row_options(about.reading, reading | {"path": str(table)}, about.template)
    rows = read_new_rows(options, about.template, frame)
    X = model.fit.correction.apply(rows.X, rows.covariates)
    if not about.informed:
        warn("No estimator clearly beat guessing on the training table, so these predictions may be no better.")
    for warning in (*rows.warnings, *about.extent.warnings(X, rows.row_names or [])):
        warn(warning)
    codes, chances = model.classify(X, rows.blank)
    columns = {"prediction": np.array(classes, object)[codes]}
    columns |= {f"probability_{name}": chance for name, chance in zip(classes, chances.T, strict=True)}
    return pd.DataFrame(
        {"identifier" if (title := rows.design.identifier) in columns else title: rows.row_names} | columns
    )
