"""Generative against discriminative estimation of the difference between populations."""

from typing import TYPE_CHECKING

from genvsdisc.core.lazy import export_lazily

if TYPE_CHECKING:
    from genvsdisc.api.replay import Replay
    from genvsdisc.api.results import Answer, Study, load
    from genvsdisc.api.running import compare, run
    from genvsdisc.core.fit import Fit
    from genvsdisc.core.penalty import Penalty
    from genvsdisc.core.sample import Sample
    from genvsdisc.core.source_code import WORKFLOW
    from genvsdisc.estimators.classifiers import (
        DTrace,
        FusedPrecisions,
        LinearDiscriminant,
        Logistic,
        QuadraticDiscriminant,
        ShrunkenCentroids,
        SparseDiscriminant,
        ThresholdedMeans,
        ThresholdedPrecisions,
    )
    from genvsdisc.estimators.naive_bayes import NaiveBayes
    from genvsdisc.models.model import Model
    from genvsdisc.rules import LinearRule, QuadraticRule
    from genvsdisc.settings.errors import InputError

__all__ = [
    "WORKFLOW",
    "Answer",
    "DTrace",
    "Fit",
    "FusedPrecisions",
    "InputError",
    "LinearDiscriminant",
    "LinearRule",
    "Logistic",
    "Model",
    "NaiveBayes",
    "Penalty",
    "QuadraticDiscriminant",
    "QuadraticRule",
    "Replay",
    "Sample",
    "ShrunkenCentroids",
    "SparseDiscriminant",
    "Study",
    "ThresholdedMeans",
    "ThresholdedPrecisions",
    "compare",
    "load",
    "run",
]
__getattr__ = export_lazily(__name__, __file__)
