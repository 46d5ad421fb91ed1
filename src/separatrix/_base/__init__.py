"""What every model shares: the protocol, input encoding, folds, threads, tables and storage."""
