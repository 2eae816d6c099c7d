"""Means of fixed windows of time."""
