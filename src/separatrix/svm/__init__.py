"""The support vector machine."""

from separatrix.svm.model import SVM

__all__ = ["SVM"]
