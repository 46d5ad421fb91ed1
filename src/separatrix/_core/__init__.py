"""Bindings to the C core: arrays in, arrays out, with the GIL released."""
