"""generative."""

__all__: list[str] = []
