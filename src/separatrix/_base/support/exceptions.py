"""The named warnings and errors."""


class SeparatrixWarning(UserWarning):
    """The base of every warning that separatrix gives."""


class ConvergenceWarning(SeparatrixWarning):
    """A solver stopped before it met its tolerance."""


class SeparationWarning(SeparatrixWarning):
    """Some columns separate the classes perfectly, so the usual estimate does not exist."""


class AliasedColumnWarning(SeparatrixWarning):
    """A column is constant or a combination of others, and was left out."""


class UnseenLevelWarning(SeparatrixWarning):
    """A category has a level at prediction that it did not have in training."""


class SuspiciousDataWarning(SeparatrixWarning):
    """The table can be used, but probably does not say what was meant."""


class RareClassWarning(SeparatrixWarning):
    """A class has too few rows to be in every training fold, or for a model to learn it."""


class DataConversionWarning(SeparatrixWarning):
    """An argument came in another shape than expected, and was converted."""


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""


class ModelFileError(ValueError):
    """A stored model is damaged, too large, or from a newer release."""


for _public in (SeparatrixWarning, *SeparatrixWarning.__subclasses__()):
    _public.__module__ = "separatrix"
NotFittedError.__module__ = ModelFileError.__module__ = "separatrix"
