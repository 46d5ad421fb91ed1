"""A neural net with one hidden layer."""

from separatrix.neural.net import NeuralNet

__all__ = ["NeuralNet"]
