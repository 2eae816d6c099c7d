"""Model files: their container, the records that they may hold, and migrations from older formats."""
