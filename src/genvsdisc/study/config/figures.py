"""The checks of a study's ``figures``, so that a misspelling costs no run."""

from genvsdisc.core.arithmetic import expression
from genvsdisc.core.metrics import metrics_of
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.config.project import Study
from genvsdisc.study.config.validation import at


def check_figures(study: Study) -> None:
    metrics = [m.name for m in metrics_of("simulation" if study.simulated else "table", study.metrics) if m.summarised]
    swept = [name for estimator in study.estimators for name in estimator.swept]
    axes = dict.fromkeys(["n", "estimator", "p", "s", *study.scenarios[0].columns, *swept])
    axes |= dict.fromkeys(name.removeprefix("swept_") for name in swept)
    for index, figure in enumerate(study.config.figures):
        for key, name in figure.model_dump(exclude={"name"}, exclude_none=True).items():
            with at("figures", index, key):
                named = expression(name).names if key in ("x", "y") and not name.isidentifier() else [name]
                known, kind = (metrics, "metric") if key == "metric" else (list(axes), "setting")
                for unknown in (name for name in named if name not in known):
                    raise InputError(f"the study has no {kind} {unknown!r} to plot. {suggest(unknown, known)}")
