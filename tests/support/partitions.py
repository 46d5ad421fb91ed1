"""Dask frames cut as a test wants them."""

from itertools import accumulate, pairwise

import dask.dataframe as dd


def cut(frame, sizes):
    """Return a Dask frame whose partitions have these sizes, and a last one with the other rows."""
    edges = [*accumulate(sizes, initial=0), len(frame)]
    return dd.from_map(lambda rows: frame.iloc[slice(*rows)], list(pairwise(edges)), meta=frame[:0])
