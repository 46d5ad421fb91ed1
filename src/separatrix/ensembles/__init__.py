"""Classifiers that combine many trees."""

from separatrix.ensembles.gradient_boosting import GradientBoosting

__all__ = ["GradientBoosting"]
