"""Generative against discriminative estimation of the difference between populations."""

from typing import TYPE_CHECKING

from genvsdisc.core.lazy import export_lazily

if TYPE_CHECKING:
    from genvsdisc.api.replay import Replay as Replay
    from genvsdisc.api.results import Answer as Answer, Study as Study, load as load
    from genvsdisc.api.running import compare as compare, run as run
    from genvsdisc.core.fit import Fit as Fit
    from genvsdisc.core.penalty import Penalty as Penalty
    from genvsdisc.core.sample import Sample as Sample
    from genvsdisc.core.source_code import WORKFLOW as WORKFLOW
    from genvsdisc.estimators.classifiers import (
        DTrace as DTrace,
        FusedPrecisions as FusedPrecisions,
        LinearDiscriminant as LinearDiscriminant,
        Logistic as Logistic,
        QuadraticDiscriminant as QuadraticDiscriminant,
        ShrunkenCentroids as ShrunkenCentroids,
        SparseDiscriminant as SparseDiscriminant,
        ThresholdedMeans as ThresholdedMeans,
        ThresholdedPrecisions as ThresholdedPrecisions,
    )
    from genvsdisc.estimators.naive_bayes import NaiveBayes as NaiveBayes
    from genvsdisc.models.model import Model as Model
    from genvsdisc.rules import LinearRule as LinearRule, QuadraticRule as QuadraticRule
    from genvsdisc.settings.errors import InputError as InputError

__getattr__, __all__ = export_lazily(__name__, __file__)
