"""Quantiles of intervals, of a signal, its slopes and its spectrum."""
