"""svm."""

__all__: list[str] = []
