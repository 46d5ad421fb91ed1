"""Classifiers that combine many trees."""

from separatrix.ensembles.adaboost import AdaBoost
from separatrix.ensembles.gradient_boosting import GradientBoosting

__all__ = ["AdaBoost", "GradientBoosting"]
