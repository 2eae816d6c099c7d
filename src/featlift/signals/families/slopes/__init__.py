"""Smoothed slopes of spectra, and their products."""
