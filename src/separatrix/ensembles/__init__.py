"""ensembles."""

__all__: list[str] = []
