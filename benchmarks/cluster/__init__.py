"""Fits by partition on a local Dask cluster, run by `make bench-dask`, for docs/dask.md."""
