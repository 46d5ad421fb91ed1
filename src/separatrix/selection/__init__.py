"""selection."""

__all__: list[str] = []
