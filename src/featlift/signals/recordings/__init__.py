"""Whole recordings, as long tables or MNE's `Raw`, cut into windows or around events."""
