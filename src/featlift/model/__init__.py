"""A fitted model: blocks of named features, times weights."""
