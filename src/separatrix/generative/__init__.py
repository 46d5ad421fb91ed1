"""Models of each class's density, joined by Bayes' theorem."""

from separatrix.generative.lda import LDA
from separatrix.generative.naive_bayes import NaiveBayes
from separatrix.generative.qda import QDA

__all__ = ["LDA", "QDA", "NaiveBayes"]
