"""Projections on directions through the columns, and windows on those projections."""
