"""The classification tree, and the parts of it that ensembles share."""

from separatrix.trees.tree import ClassificationTree

__all__ = ["ClassificationTree"]
