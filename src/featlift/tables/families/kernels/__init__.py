"""Kernels: how like a row is to each of many centres."""
