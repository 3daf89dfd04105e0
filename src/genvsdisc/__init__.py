"""Generative against discriminative estimation of the difference between populations."""

from typing import TYPE_CHECKING

from genvsdisc.core.lazy import export_lazily

if TYPE_CHECKING:
    from genvsdisc.api.replay import Replay
    from genvsdisc.api.results import Answer, Study, load
    from genvsdisc.api.running import compare, run
    from genvsdisc.core.fit import Fit
    from genvsdisc.core.rules import LinearRule, QuadraticRule
    from genvsdisc.core.sample import Sample
    from genvsdisc.core.source_code import WORKFLOW
    from genvsdisc.estimators.discriminants import LinearDiscriminant, QuadraticDiscriminant
    from genvsdisc.estimators.dtrace import DTrace
    from genvsdisc.estimators.fused_precisions import FusedPrecisions
    from genvsdisc.estimators.logistic import Logistic
    from genvsdisc.estimators.naive_bayes import NaiveBayes
    from genvsdisc.estimators.shrunken_centroids import ShrunkenCentroids
    from genvsdisc.estimators.sparse_lda import SparseDiscriminant
    from genvsdisc.estimators.thresholded_means import ThresholdedMeans
    from genvsdisc.estimators.thresholded_precisions import ThresholdedPrecisions
    from genvsdisc.models.model import Model
    from genvsdisc.settings.errors import InputError
    from genvsdisc.settings.penalty import Penalty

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
