"""Data to learn and test with."""

from separatrix.datasets.bundled import load_default, load_spam

__all__ = ["load_default", "load_spam"]
