"""Additive logistic regression."""
