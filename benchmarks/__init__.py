"""separatrix beside its peers, run by `make bench`. docs/performance.md has the method."""
