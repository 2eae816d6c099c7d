"""Families that do not slide: window means, local classifiers, and covariances between channels."""
