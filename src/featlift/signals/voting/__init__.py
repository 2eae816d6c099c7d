"""Jakuczun's vote of local classifiers."""
