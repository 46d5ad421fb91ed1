"""Data to learn and test with."""

from separatrix.datasets.bundled import load_default, load_spam
from separatrix.datasets.digits import fetch_zip
from separatrix.datasets.simulated import simulate

__all__ = ["fetch_zip", "load_default", "load_spam", "simulate"]
