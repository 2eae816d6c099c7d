"""Scan the signals for places and rhythms, and keep as findings those that pass a test on held-out scores."""
