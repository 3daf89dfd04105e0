"""The public name of the decision rules."""

from genvsdisc.core.rules import LinearRule, QuadraticRule, Rule, checked_decision, log_probabilities, predicted_classes

__all__ = ["LinearRule", "QuadraticRule", "Rule", "checked_decision", "log_probabilities", "predicted_classes"]
